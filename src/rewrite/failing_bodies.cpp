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

std::vector<bool> nodes_behind_failures(FactCache& cache) {
  const Model& model = cache.model();
  if (!model.graph().has_subgraphs() || cache.current().contradictions().empty()) return {};
  // A sweep infers bodies twice and may find more, but what is frozen must not depend on the pass before.
  Facts facts(model, cache.options());
  facts.infer_model();
  Values pending;
  for (const Contradiction& found : facts.contradictions()) {
    if (!found.conditional || !may_run(*found.node, facts)) continue;
    pending.insert(pending.end(), found.node->inputs().begin(), found.node->inputs().end());
  }
  if (pending.empty()) return {};
  std::vector<bool> behind(model.node_id_limit());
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
    if (behind[node.id()] && node.graph().owner()) behind[node.graph().owner()->id()] = true;
  });
  return behind;
}

}  // namespace onnxc::core
