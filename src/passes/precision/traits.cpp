#include "passes/precision/traits.h"

#include <algorithm>
#include <initializer_list>

#include "ops/attributes.h"
#include "ops/traits.h"

namespace onnxc::core {
namespace {

bool is_among(Op op, std::initializer_list<Op> ops) { return std::find(ops.begin(), ops.end(), op) != ops.end(); }

bool is_extension(const Node& node, std::initializer_list<std::string_view> names) {
  return node.is(Op::Other) && !node.callee() && (node.domain() == "com.microsoft" || node.domain().empty()) &&
         std::find(names.begin(), names.end(), node.op_type()) != names.end();
}

bool is_extension_normalization(const Node& node) {
  return is_extension(node, {"EmbedLayerNormalization", "SimplifiedLayerNormalization", "SkipLayerNormalization",
                             "SkipSimplifiedLayerNormalization"});
}

bool is_extension_product(const Node& node) {
  return is_extension(node, {"Attention", "FusedMatMul", "GroupQueryAttention", "MatMulNBits", "MultiHeadAttention"});
}

bool may_grow(const Node& node) {
  if (node.is(Op::Mul)) return node.input(0) == node.input(1);
  if (is_among(node.op(), {Op::ScatterElements, Op::ScatterND}))
    return node.has_attribute_references() || string_attribute(node, "reduction") != "none";
  return is_among(node.op(), {Op::Pow, Op::Exp, Op::Expm1, Op::Cosh, Op::Sinh, Op::ReduceSum, Op::ReduceSumSquare,
                              Op::ReduceL1, Op::ReduceProd, Op::CumSum, Op::CumProd, Op::Det, Op::DFT, Op::STFT});
}

bool has_bounded_result(const Node& node) {
  return is_extension_normalization(node) || is_among(node.op(), {Op::Softmax,
                                                                  Op::Hardmax,
                                                                  Op::Sigmoid,
                                                                  Op::HardSigmoid,
                                                                  Op::Tanh,
                                                                  Op::Erf,
                                                                  Op::Sign,
                                                                  Op::Softsign,
                                                                  Op::Sin,
                                                                  Op::Cos,
                                                                  Op::Log,
                                                                  Op::Log1p,
                                                                  Op::Attention,
                                                                  Op::LayerNormalization,
                                                                  Op::RMSNormalization,
                                                                  Op::GroupNormalization,
                                                                  Op::InstanceNormalization,
                                                                  Op::BatchNormalization,
                                                                  Op::LpNormalization,
                                                                  Op::MeanVarianceNormalization});
}

}  // namespace

bool needs_float(const Node& node) {
  const Op op = node.op();
  const bool sums_inside =
      is_among(op, {Op::ReduceL2, Op::ReduceLogSum, Op::ReduceLogSumExp, Op::LpNormalization,
                    Op::MeanVarianceNormalization, Op::NegativeLogLikelihoodLoss, Op::SoftmaxCrossEntropyLoss});
  const bool reads_positions = is_among(op, {Op::Range, Op::RoiAlign, Op::MaxRoiPool, Op::GridSample, Op::AffineGrid});
  return may_grow(node) || sums_inside || reads_positions ||
         is_among(op, {Op::QuantizeLinear, Op::DequantizeLinear, Op::BitCast});
}

bool is_heavy(const Node& node) {
  return is_extension_product(node) || is_among(node.op(), {Op::MatMul, Op::Gemm, Op::GroupedMatMul, Op::Einsum,
                                                            Op::Conv, Op::ConvTranspose, Op::LSTM, Op::GRU, Op::RNN});
}

bool only_moves_elements(Op op) {
  return is_reshape_like(op) || is_among(op, {Op::Identity, Op::Transpose, Op::Concat, Op::Split, Op::Slice, Op::Gather,
                                              Op::GatherElements, Op::GatherND, Op::Expand, Op::Tile, Op::Pad});
}

bool is_control_input(Op op, int position) {
  return op == Op::OneHot ? position < 2 : position > 0 && is_among(op, {Op::Resize, Op::Dropout});
}

bool is_extension_with_float16(const Node& node) {
  // A normalization's optional statistics are always float.
  if (is_extension_normalization(node) && node.op_type() != "EmbedLayerNormalization")
    return !node.output(1) && !node.output(2);
  return is_extension_normalization(node) || is_extension_product(node) ||
         is_extension(node, {"BiasGelu", "FastGelu", "GatherBlockQuantized", "Gelu", "QuickGelu", "RotaryEmbedding"});
}

Magnitude magnitude_of_result(const Node& node, std::span<const Magnitude> operands) {
  if (operands.empty() || has_bounded_result(node)) return Magnitude::ordinary;
  const Magnitude largest = *std::max_element(operands.begin(), operands.end());
  // The scale of a dynamic quantization is small, and is multiplied by another such scale.
  if (may_grow(node) || node.is(Op::DynamicQuantizeLinear)) return std::max(largest, Magnitude::delicate);
  if (largest != Magnitude::huge && (node.is(Op::Sqrt) || is_heavy(node))) return Magnitude::ordinary;
  if (node.is(Op::Div) && operands.size() == 2) return operands[1] < operands[0] ? operands[0] : Magnitude::ordinary;
  if (node.is(Op::CastLike)) return operands[0];
  if (!is_among(node.op(), {Op::Clip, Op::Max, Op::Min})) return largest;
  // A huge constant bound stands for no bound.
  Magnitude bounded = Magnitude::ordinary;
  for (int i = 0; i < node.input_count(); ++i) {
    const bool is_bound = operands[i] == Magnitude::huge && node.input(i)->constant();
    if (!is_bound) bounded = std::max(bounded, operands[i]);
  }
  return bounded;
}

}  // namespace onnxc::core
