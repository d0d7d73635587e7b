#include "ops/dead_code.h"

#include <utility>

#include "ir/model.h"
#include "support/limits.h"

namespace onnxc::core {
namespace {

bool may_have_effects(const Node& node, int depth) {
  if (!node.has_subgraphs() && !node.is(Op::Other)) return false;
  std::vector<Graph*> bodies = node.subgraphs();
  if (const Function* callee = node.callee()) {
    bodies.push_back(callee->body);
  } else if (node.is(Op::Other) && node.domain() != "com.microsoft") {
    return true;
  }
  for (const Graph* body : bodies) {
    for (const Node& inner : body->nodes()) {
      if (depth >= kMaxNesting || may_have_effects(inner, depth + 1)) return true;
    }
  }
  return false;
}

// Last node first, so that a whole dead chain goes in one walk.
bool erase_backwards(Graph& graph, bool enters_bodies) {
  bool changed = false;
  for (Node* node = graph.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    if (is_dead(current)) {
      current.erase();
      changed = true;
    } else if (enters_bodies) {
      for (Graph* body : current.subgraphs()) changed |= erase_dead_code(*body);
    }
  }
  return changed;
}

}  // namespace

bool is_dead(const Node& node) { return node.is_unread() && !may_have_effects(node, 0); }

bool erase_dead_nodes(Graph& graph) { return erase_backwards(graph, false); }

bool erase_dead_code(Graph& graph) {
  const bool changed = erase_backwards(graph, true);
  graph.remove_unused_initializers();
  return changed;
}

}  // namespace onnxc::core
