#include "rewrite/failing_bodies.h"

#include "ir/walk.h"

namespace onnxc::core {
namespace {

bool may_run(const Node& node, const Facts& facts) {
  for (const Graph* body = &node.graph(); body->owner(); body = body->parent()) {
    const Node& owner = *body->owner();
    const std::optional<Ints> condition =
        owner.is(Op::If) ? facts.of(owner.input(0)).constant_elements() : std::nullopt;
    if (condition && condition->size() == 1 &&
        (condition->front() != 0) != (body == owner.graph_attribute("then_branch")))
      return false;
  }
  return true;
}

}  // namespace

std::vector<bool> nodes_behind_failures(const Model& model, const FactOptions& options) {
  bool has_bodies = false;
  for (const Node& node : model.graph().nodes()) has_bodies |= node.has_subgraphs();
  if (!has_bodies) return {};
  Facts facts(model, options);
  facts.infer_model();
  Values pending;
  for (const Contradiction& found : facts.contradictions()) {
    if (!found.conditional || !may_run(*found.node, facts)) continue;
    pending.insert(pending.end(), found.node->inputs().begin(), found.node->inputs().end());
  }
  std::vector<bool> behind(pending.empty() ? 0 : model.node_id_limit());
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* source = !value ? nullptr : value->is_input() ? value->graph().owner() : value->producer();
    if (!source || behind[source->id()]) continue;
    behind[source->id()] = true;
    const Values read = values_read_by(*source);
    pending.insert(pending.end(), read.begin(), read.end());
  }
  // Unrolling, inlining or hoisting would copy them out of their bodies, unmarked.
  for_each_node(model.graph(), [&](const Node& node) {
    if (!behind.empty() && behind[node.id()] && node.graph().owner()) behind[node.graph().owner()->id()] = true;
  });
  return behind;
}

}  // namespace onnxc::core
