// Adds up MACs through control flow, and follows which tensors are alive.
#include "report/cost.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/locate.h"
#include "ir/walk.h"
#include "report/macs.h"
#include "shape/algebra.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Where sizes are open, the step or branch that costs most is found by trying each of these for all of them.
constexpr std::array<int64_t, 3> kTypicalSizes{16, 256, 4096};

bool is_formula(Expr e) { return !has_trait(e, kAnonymous) && e != INT64_MAX; }

Quantity to_quantity(Expr e) { return is_formula(e) ? Quantity{to_string(e), e.constant()} : Quantity(); }

int64_t at_typical_size(Expr e, int64_t size) {
  if (e.is_constant()) return e.offset();
  Assignments sizes;
  std::vector<Expr> pending{e};
  while (!pending.empty()) {
    const Expr next = pending.back();
    pending.pop_back();
    for (const Term& term : next.is_constant() ? Terms() : next.terms()->terms) {
      for (size_t i = 0; i < term.atoms.size() && term.atoms[i] != 0; ++i) {
        const Atom& atom = algebra_of(e).atom(term.atoms[i]);
        if (atom.kind == AtomKind::symbol) sizes.emplace_back(&atom, size);
        pending.insert(pending.end(), atom.operands.begin(), atom.operands.end());
      }
    }
  }
  return substitute(e, sizes).constant().value_or(INT64_MAX);
}

// How often each thing was left out, and the first place.
class Omissions {
 public:
  void add(const std::string& what, const Node& node) {
    auto& [count, first] = found_.try_emplace(what, 0, &node).first->second;
    ++count;
  }

  void write(std::vector<std::string>& notes) const {
    for (const auto& [what, where] : found_) {
      const auto [count, first] = where;
      notes.push_back(cat(what, ": ", path_of(*first), count > 1 ? cat(" and ", count - 1, " more") : ""));
    }
  }

 private:
  std::map<std::string, std::pair<int64_t, const Node*>> found_;
};

using MacsByOperator = std::map<std::string, Expr>;

Expr total_of(const MacsByOperator& macs) {
  Expr total = 0;
  for (const auto& [name, count] : macs) total = total + count;
  return total;
}

// How often the body runs at most, if that follows from the sizes of the inputs.
std::optional<Expr> most_trips(const Node& node, const Facts& facts) {
  if (node.is(Op::Loop)) {
    const std::optional<std::vector<Expr>>& limit = facts.of(node.input(0)).elements;
    // Exporters write a `while` as a loop of INT64_MAX trips.
    if (!limit || limit->size() != 1 || bounds(limit->front()).low >= kMaxDimension) return std::nullopt;
    return maximum(limit->front(), 0);
  }
  if (!node.is(Op::Scan) || node.opset() < 9) return facts.of(node.input(0)).length;
  const std::optional<Shape>& scanned = facts.of(node.input(std::max(node.input_count() - 1, 0))).shape;
  const Ints axes = node.ints_attribute("scan_input_axes");
  const int64_t rank = scanned ? std::ssize(*scanned) : 0, axis = axes.empty() ? 0 : axes.back();
  return scanned && axis >= -rank && axis < rank ? std::optional((*scanned)[(axis + rank) % rank]) : std::nullopt;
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
    const auto cost = [](const MacsByOperator& macs) { return at_typical_size(total_of(macs), kTypicalSizes[1]); };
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

// A tensor is alive from the node that makes it to the last that reads it. What only weights feed is a weight.
class PeakFinder {
 public:
  PeakFinder(const Model& model, const Facts& facts, Omissions& omissions)
      : facts_(facts), omissions_(omissions), held_(model.value_id_limit()) {}

  void walk(const Graph& graph, Expr alive) {
    for (const Value* input : graph.true_inputs()) alive = alive + (input->is_initializer() ? 0 : hold(*input));
    for (const Node& node : graph.nodes()) note_reads(node);
    note_reads(graph.return_node());
    record(alive);
    for (const Node& node : graph.nodes()) alive = step(node, alive);
  }

  Quantity peak() const {
    std::vector<Expr> highest;
    for (const int64_t size : kTypicalSizes) {
      const Expr top = *std::ranges::max_element(steps_, {}, [&](Expr e) { return at_typical_size(e, size); });
      if (std::ranges::count(highest, top) == 0) highest.push_back(top);
    }
    if (too_long_ || highest.size() == 1) return too_long_ ? Quantity() : to_quantity(highest[0]);
    std::vector<std::string> formulas(highest.size());
    std::ranges::transform(highest, formulas.begin(), [](Expr e) { return to_string(e); });
    return {cat("max(", join(formulas), ')'), std::nullopt};
  }

 private:
  struct Held {
    bool is_activation = false;
    Expr bytes;
    const Node* last_reader = nullptr;
  };

  void note_reads(const Node& node) {
    for (const Value* value : values_read_by(node)) {
      if (&value->graph() == &node.graph()) held_[value->id()].last_reader = &node;
    }
  }

  Expr step(const Node& node, Expr alive) {
    const Values read = values_read_by(node);
    for (const Graph* body : node.subgraphs()) walk(*body, alive);
    const auto is_activation = [&](const Value* value) { return held_[value->id()].is_activation; };
    if (!node.has_subgraphs() && std::ranges::none_of(read, is_activation)) return alive;
    Expr freed = 0;
    for (const Value* output : node.outputs()) {
      const Expr bytes = output ? hold(*output) : 0;
      alive = alive + bytes;
      if (output && output->is_unused()) freed = freed + bytes;
    }
    record(alive);
    for (const Value* value : read) {
      Held& held = held_[value->id()];
      if (held.last_reader == &node) freed = freed + std::exchange(held.bytes, 0);
    }
    return alive - freed;
  }

  Expr hold(const Value& value) {
    const Fact& fact = facts_.of(&value);
    const int bits = bit_width(fact.elem);
    const Expr bytes = fact.shape && bits > 0 ? ceil_div(product(*fact.shape) * bits, 8) : INT64_MAX;
    const Node* place = value.producer() ? value.producer() : value.graph().owner();
    if (!is_formula(bytes) && place) omissions_.add("memory that does not follow from the sizes of the inputs", *place);
    Held& held = held_[value.id()];
    held.is_activation = true;
    return held.bytes = is_formula(bytes) ? bytes : 0;
  }

  void record(Expr alive) {
    too_long_ = too_long_ || !is_formula(alive);
    if (seen_.insert(hash_of(alive)).second) steps_.push_back(alive);
  }

  const Facts& facts_;
  Omissions& omissions_;
  std::vector<Held> held_;  // By value id.
  std::vector<Expr> steps_;
  std::unordered_set<uint64_t> seen_;
  bool too_long_ = false;
};

}  // namespace

void add_costs(const Model& model, const Facts& facts, ModelInfo& info) {
  Omissions omissions;
  const MacsByOperator macs = MacCounter(facts, omissions).count(model.graph());
  for (const auto& [name, count] : macs) info.macs_by_operator[name] = to_quantity(count);
  info.macs = to_quantity(total_of(macs));
  PeakFinder finder(model, facts, omissions);
  finder.walk(model.graph(), 0);
  info.peak_activation_bytes = finder.peak();
  omissions.write(info.not_counted);
}

}  // namespace onnxc::core
