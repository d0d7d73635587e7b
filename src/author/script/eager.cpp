// Runs one step on the folding kernels, or makes a model of it for a runtime.
#include "author/script/eager.h"

#include "eval/evaluate.h"
#include "support/text.h"

namespace onnxc::core::script {

Operand EagerStep::input(const Type& type) {
  Graph& graph = builder_.model().graph();
  // Without sizes, so that a runtime can use one model for many calls.
  Value* value = graph.add_input({}, declare(rank_only(type)));
  builder_.facts().assume(value, type);
  return value;
}

Operand EagerStep::input(Tensor tensor) {
  std::vector<Dim> dims;
  for (const int64_t size : tensor.dims()) dims.push_back(Dim::of(size));
  Operand operand = input(Type::tensor(tensor.type(), std::move(dims)));
  tensors_[operand.value] = std::move(tensor);
  return operand;
}

std::optional<Operands> EagerStep::run(const Operands& results) {
  const auto tensor_of = [&](const Value* value) {
    return tensors_.contains(value) ? tensors_[value] : value->constant();
  };
  for (const Node& node : builder_.model().graph().nodes()) {
    if (node.is(Op::Constant) && node.output()->constant()) continue;
    std::vector<Tensor> inputs;
    for (const Value* value : node.inputs()) {
      if (!inputs.emplace_back(value ? tensor_of(value) : Tensor()) && value) return std::nullopt;
    }
    const std::optional<std::vector<Tensor>> outputs = evaluate(node, inputs, INT32_MAX);
    if (!outputs) return std::nullopt;
    for (int i = 0; i < node.output_count(); ++i) tensors_[node.output(i)] = (*outputs)[i];
  }
  Operands computed;
  for (const Operand& result : results) {
    const Tensor tensor = result.value ? tensor_of(result.value) : Tensor();
    if (result.value && !tensor) return std::nullopt;
    computed.push_back(!result.value ? result : result.is_weak() ? Operand(to_literal(tensor)) : Operand(tensor));
  }
  return computed;
}

std::shared_ptr<Model> EagerStep::model(const Operands& results) {
  Graph& graph = builder_.model().graph();
  for (const Operand& result : results)
    graph.add_output(builder_.materialize(result), {cat("output", graph.output_count())});
  finish_model(builder_.model());
  return builder_.shared_model();
}

}  // namespace onnxc::core::script
