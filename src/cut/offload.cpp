// Parts take turns between the two targets, and each unit joins the earliest part of its target that comes no sooner
// than what it reads. No edge then leads backwards, so the parts have no cycle; and no unit could be any earlier, so
// the better of the two ways to start has the fewest parts.
#include "cut/offload.h"

#include <algorithm>
#include <unordered_map>

#include "cut/lookup.h"
#include "ir/locate.h"
#include "support/limits.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class SupportTest {
 public:
  explicit SupportTest(const std::function<bool(const Node&)>& supports) : supports_(supports) {}

  // The node, or one that it runs, that is not supported; null if there is none.
  const Node* obstacle(const Node& node, int depth = 0) {
    if (node.is(Op::Constant)) return nullptr;
    if (!supports_(node)) {
      const Function* callee = node.callee();
      if (!callee || depth > kMaxNesting) return &node;
      // A function is an obstacle to itself until it is known not to be, which ends recursion.
      if (in_function_.try_emplace(callee, &node).second) in_function_[callee] = obstacle_in(*callee->body, depth + 1);
      if (in_function_[callee]) return in_function_[callee];
    }
    for (const Graph* body : node.subgraphs()) {
      if (const Node* found = obstacle_in(*body, depth + 1)) return found;
    }
    return nullptr;
  }

 private:
  const Node* obstacle_in(const Graph& graph, int depth) {
    for (const Node& node : graph.nodes()) {
      if (const Node* found = obstacle(node, depth)) return found;
    }
    return nullptr;
  }

  const std::function<bool(const Node&)>& supports_;
  std::unordered_map<const Function*, const Node*> in_function_;
};

// One reason for each node of the unit, or none if the unit is supported.
std::vector<std::string> reasons_against(const Unit& unit, SupportTest& test) {
  std::vector<std::string> reasons;
  const Node* culprit = nullptr;
  for (const Node* node : unit.nodes) {
    checkpoint();
    const Node* obstacle = test.obstacle(*node);
    if (obstacle && !culprit) culprit = node;
    reasons.push_back(!obstacle          ? ""
                      : obstacle == node ? cat(qualified_op_type(*node), " is not supported")
                                         : cat("it runs ", qualified_op_type(*obstacle), ", which is not supported"));
  }
  if (!culprit) return {};
  for (std::string& reason : reasons) {
    if (!reason.empty()) continue;
    reason = cat("it cannot be parted from ", describe(*culprit), ": ", quote(unit.tie->name),
                 " is not a tensor of known type and rank");
  }
  return reasons;
}

// Even turns are the host's, and odd ones the accelerator's.
std::vector<int> earliest_turns(const Units& units, const std::vector<bool>& accelerated, int first_turn) {
  std::vector<int> turn(units.size(), first_turn);
  for (int u = 0; u < units.size(); ++u) {
    if ((turn[u] % 2 == 1) != accelerated[u]) ++turn[u];
    for (const int reader : units.list[u].readers) turn[reader] = std::max(turn[reader], turn[u]);
  }
  return turn;
}

std::vector<int64_t> nodes_per_turn(const Units& units, const std::vector<int>& turn) {
  std::vector<int64_t> nodes(turn.empty() ? 0 : *std::max_element(turn.begin(), turn.end()) + 1);
  for (int u = 0; u < units.size(); ++u) nodes[turn[u]] += static_cast<int64_t>(units.list[u].nodes.size());
  return nodes;
}

std::vector<int> fewest_turns(const Units& units, const std::vector<bool>& accelerated) {
  const auto used = [&](const std::vector<int>& turn) {
    const std::vector<int64_t> nodes = nodes_per_turn(units, turn);
    return std::count_if(nodes.begin(), nodes.end(), [](int64_t count) { return count > 0; });
  };
  std::vector<int> host_first = earliest_turns(units, accelerated, 0),
                   host_second = earliest_turns(units, accelerated, 1);
  return used(host_second) < used(host_first) ? host_second : host_first;
}

// Moves constant units, so that weights do not travel, and the units of small accelerated parts, so that they may join
// larger ones, to the last turn of their target that their readers allow.
void postpone(const Units& units, int64_t min_nodes, std::vector<int>& turn) {
  const std::vector<int64_t> nodes = nodes_per_turn(units, turn);
  for (int u = units.size() - 1; u >= 0; --u) {
    if (!units.list[u].is_constant && (turn[u] % 2 == 0 || nodes[turn[u]] >= min_nodes)) continue;
    int latest = static_cast<int>(nodes.size()) - 1;
    for (const int reader : units.list[u].readers) latest = std::min(latest, turn[reader]);
    turn[u] = latest - (latest - turn[u]) % 2;
  }
}

// Drops the turns that are empty, and joins neighbours of one target.
Offload number_parts(const Units& units, const std::vector<int>& turn) {
  const std::vector<int64_t> nodes = nodes_per_turn(units, turn);
  Offload plan;
  std::vector<int> part_of_turn(nodes.size());
  for (size_t t = 0; t < nodes.size(); ++t) {
    if (nodes[t] == 0) continue;
    if (plan.is_accelerated.empty() || plan.is_accelerated.back() != (t % 2 == 1))
      plan.is_accelerated.push_back(t % 2 == 1);
    part_of_turn[t] = static_cast<int>(plan.is_accelerated.size()) - 1;
  }
  for (const int t : turn) plan.part_of.push_back(part_of_turn[t]);
  if (plan.is_accelerated.empty()) plan.is_accelerated.push_back(false);
  return plan;
}

}  // namespace

Offload plan_offload(const Units& units, const std::function<bool(const Node&)>& supports, int64_t min_nodes) {
  SupportTest test(supports);
  std::vector<std::vector<std::string>> reasons;
  std::vector<bool> accelerated;
  for (const Unit& unit : units.list) accelerated.push_back(reasons.emplace_back(reasons_against(unit, test)).empty());

  Offload plan;
  for (bool settled = false; !settled;) {
    std::vector<int> turn = fewest_turns(units, accelerated);
    postpone(units, min_nodes, turn);
    plan = number_parts(units, turn);
    const std::vector<int64_t> nodes = nodes_per_turn(units, plan.part_of);
    settled = true;
    for (int u = 0; u < units.size(); ++u) {
      checkpoint();
      if (!accelerated[u] || nodes[plan.part_of[u]] >= min_nodes) continue;
      accelerated[u] = settled = false;
      reasons[u].assign(units.list[u].nodes.size(), cat("its part would have fewer than ", counted(min_nodes, "node")));
    }
  }
  for (int u = 0; u < units.size(); ++u) {
    for (size_t i = 0; i < reasons[u].size(); ++i)
      plan.host_reasons.emplace_back(units.list[u].nodes[i], reasons[u][i]);
  }
  return plan;
}

}  // namespace onnxc::core
