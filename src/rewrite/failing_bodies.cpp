#include "rewrite/failing_bodies.h"

#include "ir/walk.h"
#include "shape/lattice.h"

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

// ONNX's inference reads these as if they were constants.
Values small_integer_defaults(const Graph& graph) {
  Values inputs = graph.true_inputs();
  std::erase_if(inputs, [](const Value* input) {
    const Tensor& tensor = input->initializer();
    return !tensor || !is_integer(tensor.type()) || tensor.size() > kMaxTrackedElements;
  });
  return inputs;
}

std::vector<const Node*> failing_nodes(FactCache& cache) {
  const Model& model = cache.model();
  std::vector<const Node*> failing;
  if (model.graph().has_subgraphs() && !cache.current().contradictions().empty()) {
    // A sweep infers bodies twice and may find more, but what is frozen must not depend on the pass before.
    Facts facts(model, cache.options());
    facts.infer_model();
    for (const Contradiction& found : facts.contradictions()) {
      if (found.conditional && may_run(*found.node, facts)) failing.push_back(found.node);
    }
  }
  if (const Values defaults = small_integer_defaults(model.graph()); !defaults.empty()) {
    Facts facts(model, cache.options());
    for (const Value* input : defaults) facts.assume(input, fact_of_tensor(input->initializer()));
    facts.infer_model();
    for (const Contradiction& found : facts.contradictions()) {
      if (!found.conditional) failing.push_back(found.node);
    }
  }
  return failing;
}

}  // namespace

void FrozenNodes::insert(const Node& node) {
  by_id_.resize(node.model().node_id_limit());
  by_id_[node.id()] = true;
}

FrozenNodes nodes_behind_failures(FactCache& cache) {
  FrozenNodes frozen;
  std::vector<const Node*> pending = failing_nodes(cache);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (frozen.contains(node)) continue;
    frozen.insert(node);
    for (const Value* value : values_read_by(node)) {
      const Node* source = value->is_input() ? value->graph().owner() : value->producer();
      if (source) pending.push_back(source);
    }
    for (const Graph* body : node.subgraphs()) for_each_node(*body, [&](const Node& inner) { frozen.insert(inner); });
  }
  if (frozen.empty()) return frozen;
  // Unrolling, inlining or hoisting would copy them out of their bodies, unmarked.
  for_each_node(cache.model().graph(), [&](const Node& node) {
    if (frozen.contains(node) && node.graph().owner()) frozen.insert(*node.graph().owner());
  });
  return frozen;
}

}  // namespace onnxc::core
