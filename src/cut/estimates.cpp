// The sizes of weights and values, and the arithmetic in a node.
#include "cut/estimates.h"

#include <algorithm>

#include "cut/lookup.h"
#include "cut/view.h"
#include "ops/traits.h"

namespace onnxc::core {
namespace {

constexpr int64_t kAssumedSize = 32;

double estimated_size(const Fact& fact, int axis) {
  const int rank = fact.rank().value_or(0);
  if (axis >= rank || axis < -rank) return kAssumedSize;
  return static_cast<double>((*fact.shape)[axis < 0 ? axis + rank : axis].constant().value_or(kAssumedSize));
}

double estimated_elements(const Fact& fact, int first_axis = 0) {
  if (fact.inner) return kAssumedSize * estimated_elements(*fact.inner);
  double elements = 1;
  for (int axis = first_axis; axis < fact.rank().value_or(1); ++axis) elements *= estimated_size(fact, axis);
  return elements;
}

// For operators without a formula here: each weight is taken to meet each row of the result once, as in a dense layer.
double products_with_weights(const Node& node, const Fact& result) {
  double weights = 0;
  for (const Value* weight : weights_read_by(node)) {
    if (const Tensor tensor = weight->constant()) weights += static_cast<double>(tensor.size());
  }
  return weights * estimated_elements(result) / std::max(estimated_size(result, -1), 1.0);
}

double multiply_adds(const Node& node, BoundaryTypes& types) {
  const Fact unknown;
  const auto operand = [&](int i) -> const Fact& { return node.input(i) ? types.fact(node.input(i)) : unknown; };
  const Fact& result = node.output() ? types.fact(node.output()) : unknown;
  const double results = estimated_elements(result);
  switch (node.op()) {
    case Op::Conv:
    case Op::ConvInteger:
    case Op::DeformConv:
      return results * estimated_elements(operand(1), 1);
    case Op::QLinearConv:
      return results * estimated_elements(operand(3), 1);
    case Op::ConvTranspose:
      return estimated_elements(operand(0)) * estimated_elements(operand(1), 1);
    case Op::MatMul:
    case Op::MatMulInteger:
    case Op::QLinearMatMul:
      return results * estimated_size(operand(0), -1);
    case Op::Gemm:
      return results * estimated_size(operand(0), node.int_attribute("transA", 0) != 0 ? 0 : 1);
    case Op::Attention:
      return 2 * results * estimated_size(operand(1), -2);
    case Op::Einsum:
    case Op::GRU:
    case Op::LSTM:
    case Op::RNN:
    case Op::Other:
      return products_with_weights(node, result);
    default:
      return 0;
  }
}

}  // namespace

Values weights_read_by(const Node& node) {
  Values read = node.inputs();
  for (const Graph* graph : graphs_run_by(node)) {
    for (const Node& inner : graph->nodes()) read.insert(read.end(), inner.inputs().begin(), inner.inputs().end());
    read.insert(read.end(), graph->outputs().begin(), graph->outputs().end());
  }
  std::erase_if(read, [](const Value* value) { return !value || !(value->is_initializer() || is_weight(*value)); });
  return read;
}

int64_t weight_bytes(const Value& weight) {
  if (const SparseTensor* sparse = weight.sparse_initializer()) {
    return (sparse->values ? sparse->values.byte_size() : 0) + (sparse->indices ? sparse->indices.byte_size() : 0);
  }
  return (weight.is_initializer() ? weight.initializer() : weight.constant()).byte_size();
}

double estimated_bytes(const Fact& fact) {
  return estimated_elements(fact) * std::max(bit_width(fact.inner ? fact.inner->elem : fact.elem), 8) / 8;
}

double estimated_flops(const Node& node, BoundaryTypes& types) {
  if (node.is(Op::Constant) || is_reshape_like(node.op())) return 0;
  double flops = 2 * multiply_adds(node, types);
  for (const Value* result : node.outputs()) flops += result ? estimated_elements(types.fact(result)) : 0;
  for (const Graph* body : node.subgraphs()) {
    for (const Node& inner : body->nodes()) flops += estimated_flops(inner, types);
  }
  return flops;
}

}  // namespace onnxc::core
