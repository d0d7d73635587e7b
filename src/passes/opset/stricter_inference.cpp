#include "passes/opset/stricter_inference.h"

#include <unordered_set>

#include "ir/walk.h"
#include "ops/schema.h"
#include "shape/facts.h"

namespace onnxc::core {
namespace {

// The inferred size is not written instead, because ONNX's own inference may find yet another.
void forget_false_sizes(DeclarationPtr& declared, const Fact& fact) {
  if (!declared || !declared->type || !declared->type->dims || !fact.shape) return;
  Type type = *declared->type;
  std::vector<Dim>& dims = *type.dims;
  bool is_false = dims.size() != fact.shape->size();
  if (is_false) dims = std::vector<Dim>(fact.shape->size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const std::optional<int64_t> size = (*fact.shape)[axis].constant();
    if (!size || dims[axis].size.value_or(-1) < 0 || dims[axis].size == size) continue;
    dims[axis].size.reset();
    is_false = true;
  }
  if (is_false) declared = declare(std::move(type), declared);
}

// Inference reads only constants, and does not look through an Identity.
void hide_axes(Node& node) {
  const Schema* schema = schema_of(node);
  if (!schema || !schema->input(1) || schema->input(1)->name != "axes" || !node.input(1) ||
      !node.input(1)->is_constant())
    return;
  node.set_input(1, node.graph().insert_before(node, Op::Identity, {node.input(1)}).output());
}

}  // namespace

void prepare_for_stricter_inference(Model& model) {
  Facts facts(model);
  facts.infer_model();
  std::unordered_set<const Node*> failing;
  for (const Contradiction& contradiction : facts.contradictions()) {
    if (contradiction.conditional) failing.insert(contradiction.node);
  }
  for_each_graph(model.graph(), [&](Graph& graph) {
    for (Node& node : graph.nodes()) {
      if (failing.contains(&node)) hide_axes(node);
      for (Value* output : node.outputs()) {
        if (output) forget_false_sizes(output->declared, facts.of(output));
      }
    }
    // What a Loop stacks after no trips has the shape that its body declares, so that declaration has a meaning.
    if (graph.owner() && graph.owner()->is(Op::Loop)) return;
    for (int i = 0; i < graph.output_count(); ++i)
      forget_false_sizes(graph.port(i).declared, facts.of(graph.output(i)));
  });
}

}  // namespace onnxc::core
