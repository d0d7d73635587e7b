#include "layout/fusions.h"

#include <algorithm>

namespace onnxc::core::layout {
namespace {

constexpr int kMaxFusedChain = 6;

bool is_among(const Node& node, std::initializer_list<Op> ops) {
  return std::find(ops.begin(), ops.end(), node.op()) != ops.end();
}

bool has_weights(const Node& node) { return is_among(node, {Op::Conv, Op::ConvTranspose, Op::Gemm, Op::MatMul}); }

// What a node scales or shifts by constants; null if it does something else.
const Value* scaled_operand(const Node& node) {
  if (node.is(Op::BatchNormalization)) return node.input(0);
  if (!is_among(node, {Op::Add, Op::Sub, Op::Mul, Op::Div}) || !node.input(0) || !node.input(1)) return nullptr;
  return node.input(1)->constant() ? node.input(0) : node.input(0)->constant() ? node.input(1) : nullptr;
}

const Node* only_reader_past_transpose(const Value* value) {
  const Node* reader = value ? value->only_user() : nullptr;
  return reader && reader->is(Op::Transpose) && reader->output() ? reader->output()->only_user() : reader;
}

bool follows_weights(const Value* value) {
  for (int step = 0; step < kMaxFusedChain && value && value->producer(); ++step) {
    const Node& node = *value->producer();
    if (has_weights(node)) return true;
    value = node.is(Op::Transpose) ? node.input(0) : scaled_operand(node);
  }
  return false;
}

bool precedes_window(const Node* node) {
  for (int step = 0; step < kMaxFusedChain && node; ++step) {
    if (is_among(*node, {Op::Conv, Op::MaxPool, Op::AveragePool})) return true;
    node = scaled_operand(*node) || node->is(Op::Pad) ? only_reader_past_transpose(node->output()) : nullptr;
  }
  return false;
}

bool reads_dequantized(const Node& node) {
  if (is_among(node, {Op::Transpose, Op::QuantizeLinear})) return false;
  const auto is_dequantized = [&](int i) { return node.input(i) && node.input(i)->producer_if(Op::DequantizeLinear); };
  return is_dequantized(0) || is_dequantized(1);
}

bool is_quantized(const Value* value) {
  const Node* reader = value ? value->only_user() : nullptr;
  return reader && reader->is(Op::QuantizeLinear);
}

}  // namespace

bool is_inside_quantized_unit(const Value* value) {
  const Node* producer = value->producer();
  if (!producer) return false;
  if (!producer->is(Op::DequantizeLinear)) return is_quantized(value) && reads_dequantized(*producer);
  bool in_unit = false;
  for (const Use& use : value->uses()) {
    const Node& reader = use.user();
    if (reader.is(Op::Transpose)) return false;
    in_unit |= has_weights(reader) || is_quantized(reader.output());
  }
  return in_unit;
}

bool is_inside_quantizing_pair(const Value* value) {
  if (!value->producer_if(Op::QuantizeLinear)) return false;
  for (const Use& use : value->uses()) {
    if (!use.user().is(Op::DequantizeLinear)) return false;
  }
  return true;
}

bool is_inside_layer(const Value* value) {
  const Node* reader = only_reader_past_transpose(value);
  const Node* producer = value->producer();
  if (!reader || !producer) return false;
  const bool activates = is_among(*reader, {Op::Relu, Op::Clip, Op::LeakyRelu, Op::Sigmoid, Op::Tanh, Op::HardSigmoid});
  if ((activates || scaled_operand(*reader)) && follows_weights(value)) return true;
  return (scaled_operand(*producer) || producer->is(Op::Pad)) && precedes_window(reader);
}

}  // namespace onnxc::core::layout
