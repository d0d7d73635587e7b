#include "passes/precision/traits.h"

#include <algorithm>
#include <initializer_list>

#include "ops/traits.h"

namespace onnxc::core {
namespace {

bool is_among(Op op, std::initializer_list<Op> ops) { return std::find(ops.begin(), ops.end(), op) != ops.end(); }

bool grows(const Node& node) {
  if (node.is(Op::Mul)) return node.input(0) == node.input(1);
  return is_among(node.op(), {Op::Pow, Op::Exp, Op::Expm1, Op::Cosh, Op::Sinh, Op::ReduceSum, Op::ReduceSumSquare,
                              Op::ReduceL1, Op::ReduceProd, Op::CumSum, Op::CumProd, Op::Det, Op::DFT, Op::STFT});
}

bool tames(const Node& node) {
  return is_among(node.op(), {Op::Softmax,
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

bool is_fragile(const Node& node) {
  const Op op = node.op();
  const bool sums_inside =
      is_among(op, {Op::ReduceL2, Op::ReduceLogSum, Op::ReduceLogSumExp, Op::LpNormalization,
                    Op::MeanVarianceNormalization, Op::NegativeLogLikelihoodLoss, Op::SoftmaxCrossEntropyLoss});
  const bool reads_positions = is_among(op, {Op::Range, Op::RoiAlign, Op::MaxRoiPool, Op::GridSample, Op::AffineGrid});
  return grows(node) || sums_inside || reads_positions ||
         is_among(op, {Op::QuantizeLinear, Op::DequantizeLinear, Op::BitCast});
}

bool is_heavy(Op op) {
  return is_among(op, {Op::MatMul, Op::Gemm, Op::GroupedMatMul, Op::Einsum, Op::Conv, Op::ConvTranspose, Op::LSTM,
                       Op::GRU, Op::RNN});
}

bool only_moves_elements(Op op) {
  return is_reshape_like(op) || is_among(op, {Op::Identity, Op::Transpose, Op::Concat, Op::Split, Op::Slice, Op::Gather,
                                              Op::GatherElements, Op::GatherND, Op::Expand, Op::Tile, Op::Pad});
}

bool is_control_input(Op op, int position) {
  return op == Op::OneHot ? position < 2 : position > 0 && is_among(op, {Op::Resize, Op::Dropout});
}

Magnitude magnitude_of_result(const Node& node, std::span<const Magnitude> operands) {
  if (operands.empty() || tames(node)) return Magnitude::ordinary;
  const Magnitude largest = *std::max_element(operands.begin(), operands.end());
  if (grows(node)) return std::max(largest, Magnitude::delicate);
  if (largest != Magnitude::huge && (node.is(Op::Sqrt) || is_heavy(node.op()))) return Magnitude::ordinary;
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
