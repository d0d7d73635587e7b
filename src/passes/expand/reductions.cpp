// The reductions that are built on ReduceSum, and the losses.
#include <cmath>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

// Over the subject's axes.
Value* reduce_alike(Lowering& cx, Op op, Value* x, bool keep_dims) {
  return cx.emit(op, {x, cx.input(1)},
                 {{"keepdims", keep_dims ? 1 : 0}, {"noop_with_empty_axes", cx.integer("noop_with_empty_axes")}});
}

Value* sum_alike(Lowering& cx, Value* x) { return reduce_alike(cx, Op::ReduceSum, x, cx.integer("keepdims") != 0); }
Value* real_input(Lowering& cx) {
  return is_integer(cx.fact(cx.input(0)).elem) ? cx.cast(cx.input(0), ElemType::float64) : cx.widened(cx.input(0));
}

void reduce_l1(Lowering& cx) { cx.replace({sum_alike(cx, cx.emit(Op::Abs, {cx.input(0)}))}); }
void reduce_sum_square(Lowering& cx) { cx.replace({sum_alike(cx, cx.mul(cx.input(0), cx.input(0)))}); }

void reduce_l2(Lowering& cx) {
  Value* x = real_input(cx);
  cx.replace({cx.as_type_of(cx.emit(Op::Sqrt, {sum_alike(cx, cx.mul(x, x))}), cx.input(0))});
}

void reduce_log_sum(Lowering& cx) {
  cx.replace({cx.as_type_of(cx.emit(Op::Log, {sum_alike(cx, real_input(cx))}), cx.input(0))});
}

void global_lp_pool(Lowering& cx) {
  const auto p = static_cast<double>(cx.integer("p"));
  Value* x = cx.widened(cx.input(0));
  Value* powers = cx.emit(Op::Pow, {cx.emit(Op::Abs, {x}), cx.like(x, p)});
  Value* sum = cx.reduce(Op::ReduceSum, powers, axis_range(2, cx.rank_of(x)), true);
  cx.replace({cx.as_type_of(cx.emit(Op::Pow, {sum, cx.like(x, 1 / p)}), cx.input(0))});
}

// Shifted by the maximum where that is finite, so that exp() neither overflows nor vanishes.
void reduce_log_sum_exp(Lowering& cx) {
  Value* x = real_input(cx);
  Value* largest = reduce_alike(cx, Op::ReduceMax, x, true);
  Value* shift = cx.where(cx.less(cx.emit(Op::Abs, {largest}), cx.like(x, INFINITY)), largest, cx.like(x, 0));
  Value* logarithm = cx.emit(Op::Log, {sum_alike(cx, cx.emit(Op::Exp, {cx.sub(x, shift)}))});
  cx.replace({cx.as_type_of(cx.add(logarithm, sum_alike(cx, shift)), cx.input(0))});
}

// One slice at a time, in double precision, as rounding errors add up along the axis.
void log_cum_sum_exp(Lowering& cx) {
  const int rank = cx.rank_of(cx.input(0));
  const int64_t axis = cx.front_axis(cx.integer("axis"), cx.input(0));
  Value* x = cx.transpose(cx.as_type(cx.input(0), ElemType::float64), moving_axis(rank, axis, 0));
  Value* nothing = cx.filled({cx.sizes(x, 1)}, ElemType::float64, -INFINITY);
  const Values outputs = cx.loop(cx.squeeze(cx.size(x, 0), {0}), {nothing}, 1, [&](Value* trip, const Values& carried) {
    Value* next = cx.gather(x, trip, 0);
    // Equal infinities have no difference.
    Value* gap = cx.where(cx.equal(carried[0], next), cx.like(x, 0), cx.emit(Op::Abs, {cx.sub(carried[0], next)}));
    Value* excess = log_of_one_plus(cx, cx.emit(Op::Exp, {cx.emit(Op::Neg, {gap})}));
    Value* total = cx.add(cx.emit(Op::Max, {carried[0], next}), excess);
    return Values{total, total};
  });
  Value* y = cx.transpose(cx.reshape_to(outputs[1], {cx.sizes(x)}), moving_axis(rank, 0, axis));
  cx.replace({cx.as_type_of(y, cx.input(0))});
}

Value* likelihood_loss(Lowering& cx, Value* log_probabilities) {
  Value* labels = cx.as_type(cx.input(1), ElemType::int64);
  Value* zero = cx.like(log_probabilities, 0);
  Value* ignored = cx.attribute("ignore_index") ? cx.equal(labels, cx.int64(cx.integer("ignore_index"))) : nullptr;
  if (ignored) labels = cx.where(ignored, cx.int64(0), labels);
  Value* picked = cx.emit(Op::GatherElements, {log_probabilities, cx.unsqueeze(labels, {1})}, {{"axis", 1}});
  Value* loss = cx.emit(Op::Neg, {cx.squeeze(picked, {1})});
  Value* weights = cx.input(2) ? cx.gather(cx.input(2), labels, 0) : nullptr;
  if (weights) loss = cx.mul(loss, weights);
  if (ignored) {
    loss = cx.where(ignored, zero, loss);
    weights = cx.where(ignored, zero, weights ? weights : cx.like(zero, 1));
  }
  const auto total = [&](Op op, Value* x) { return cx.emit(op, {x}, {{"keepdims", 0}}); };
  const std::string reduction = cx.text("reduction");
  if (reduction == "none") return loss;
  if (reduction == "mean" && !weights) return total(Op::ReduceMean, loss);
  Value* sum = total(Op::ReduceSum, loss);
  return reduction == "sum" ? sum : cx.div(sum, total(Op::ReduceSum, weights));
}

void negative_log_likelihood(Lowering& cx) { cx.replace({likelihood_loss(cx, cx.input(0))}); }

void softmax_cross_entropy(Lowering& cx) {
  Value* log_probabilities = cx.emit(Op::LogSoftmax, {cx.input(0)}, {{"axis", 1}});
  cx.replace({likelihood_loss(cx, log_probabilities), log_probabilities});
}

constexpr Expansion kReductionExpansions[] = {
    {Op::GlobalLpPool, global_lp_pool, ExpansionKind::equivalent, 2},
    {Op::LogCumSumExp, log_cum_sum_exp},
    {Op::NegativeLogLikelihoodLoss, negative_log_likelihood},
    {Op::ReduceL1, reduce_l1, ExpansionKind::function, 18},
    {Op::ReduceL2, reduce_l2, ExpansionKind::function, 18},
    {Op::ReduceLogSum, reduce_log_sum, ExpansionKind::function, 18},
    {Op::ReduceLogSumExp, reduce_log_sum_exp, ExpansionKind::function, 18},
    {Op::ReduceSumSquare, reduce_sum_square, ExpansionKind::function, 18},
    {Op::SoftmaxCrossEntropyLoss, softmax_cross_entropy},
};

}  // namespace

std::span<const Expansion> reduction_expansions() { return kReductionExpansions; }

}  // namespace onnxc::core
