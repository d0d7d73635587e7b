// Infers node by node, putting each shape that was observed in the place of the inferred one.
#include "report/node_costs.h"

namespace onnxc::core {

std::vector<NodeCost> costs_at_shapes(const Model& model, const std::map<std::string, Ints>& shapes) {
  Facts facts(model);
  const auto observe = [&](const Value* value) {
    const auto seen = value ? shapes.find(value->name) : shapes.end();
    if (seen == shapes.end() || facts.of(value).constant_shape() == seen->second) return;
    std::vector<Dim> dims;
    for (const int64_t size : seen->second) dims.push_back(Dim::of(size));
    facts.assume(value, Type::tensor(facts.of(value).elem, std::move(dims)));
  };
  for (const Value* input : model.graph().true_inputs()) observe(input);
  std::vector<NodeCost> costs;
  for (const Node& node : model.graph().nodes()) {
    facts.infer(node);
    for (const Value* result : node.outputs()) observe(result);
    costs.push_back(cost_of(node, facts));
  }
  return costs;
}

}  // namespace onnxc::core
