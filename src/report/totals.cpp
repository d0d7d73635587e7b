// Adds up MACs through control flow.
#include "report/totals.h"

#include <algorithm>
#include <map>

#include "cost/macs.h"
#include "cost/sizes.h"
#include "report/estimate.h"
#include "report/peak_memory.h"
#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using MacsByOperator = std::map<std::string, Expr>;

Expr total_of(const MacsByOperator& macs) {
  Expr total = 0;
  for (const auto& [name, count] : macs) total = total + count;
  return total;
}

class MacCounter {
 public:
  MacCounter(const Facts& facts, Omissions& omissions) : facts_(facts), omissions_(omissions) {}

  MacsByOperator count(const Graph& graph) {
    MacsByOperator total;
    for (const Node& node : graph.nodes()) {
      for (const auto& [name, macs] : count(node)) total[name] = total[name] + macs;
    }
    return total;
  }

 private:
  MacsByOperator count(const Node& node) {
    if (!has_known_macs(node)) return omit(cat("MACs of the unknown operator ", to_string(node.op_name())), node);
    if (node.has_subgraphs() && !node.is(Op::Other)) return node.is(Op::If) ? costlier_branch(node) : all_trips(node);
    const std::optional<Expr> macs = macs_of(node, facts_);
    if (!macs || !is_formula(*macs)) return omit("MACs that do not follow from the sizes of the inputs", node);
    return macs == 0 ? MacsByOperator() : MacsByOperator{{to_string(node.op_name()), *macs}};
  }

  MacsByOperator costlier_branch(const Node& node) {
    std::vector<MacsByOperator> branches;
    for (const Graph* body : node.subgraphs()) branches.push_back(count(*body));
    std::erase_if(branches, [](const MacsByOperator& macs) { return macs.empty(); });
    if (branches.empty()) return {};
    if (branches.size() > 1) omit("MACs of the cheaper branch", node);
    const auto cost = [](const MacsByOperator& macs) { return estimate(total_of(macs), kTypicalSizes[1]); };
    return *std::ranges::max_element(branches, {}, cost);
  }

  MacsByOperator all_trips(const Node& node) {
    const Graph* body = node.graph_attribute("body");
    MacsByOperator macs = body ? count(*body) : MacsByOperator();
    const std::optional<Expr> trips = most_trips(node, facts_);
    if (!trips || !is_formula(*trips)) {
      if (!macs.empty()) omit("MACs of all trips but one, as their number depends on data", node);
      return macs;
    }
    for (auto& [name, each] : macs) each = each * *trips;
    return macs;
  }

  MacsByOperator omit(const std::string& what, const Node& node) {
    omissions_.add(what, node);
    return {};
  }

  const Facts& facts_;
  Omissions& omissions_;
};

}  // namespace

void add_costs(const Model& model, const Facts& facts, ModelInfo& info) {
  Omissions omissions;
  const MacsByOperator macs = MacCounter(facts, omissions).count(model.graph());
  for (const auto& [name, count] : macs) info.macs_by_operator[name] = to_quantity(count);
  info.macs = to_quantity(total_of(macs));
  info.peak_activation_bytes = find_peak_memory(model, facts, omissions);
  omissions.write(info.not_counted);
}

}  // namespace onnxc::core
