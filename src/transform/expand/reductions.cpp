// Operators built on sums: normalizations, Softmax, the derived reductions, losses and matrix products.
#include <cmath>
#include <numbers>

#include "transform/expand/expansions.h"

namespace onnxc::core {
namespace {

// The first input in the precision of its statistics, which is never below its own.
Value* stashed_input(Lowering& cx) {
  const auto stash = static_cast<ElemType>(cx.integer("stash_type", 1));
  return bit_width(stash) > bit_width(cx.type_of(cx.input(0))) ? cx.cast(cx.input(0), stash) : cx.input(0);
}

Ints normalized_axes(const Lowering& cx) {
  const int64_t axis = cx.integer("axis");
  if (axis < 0 && !cx.fact(cx.input(0)).shape) return axis_range(axis, 0);
  return axis_range(cx.front_axis(axis, cx.input(0)), cx.rank_of(cx.input(0)));
}

// Pow rather than Mul, since runtimes know how to fuse that again.
Value* mean_square(Lowering& cx, Value* x, const Ints& axes) {
  return cx.reduce(Op::ReduceMean, cx.emit(Op::Pow, {x, cx.like(x, 2)}), axes, true);
}

Value* root_mean_square(Lowering& cx, Value* x, const Ints& axes) {
  return cx.emit(Op::Sqrt, {cx.add(mean_square(cx, x, axes), cx.like(x, cx.real("epsilon")))});
}

void layer_normalization(Lowering& cx) {
  const Ints axes = normalized_axes(cx);
  const auto stash = static_cast<ElemType>(cx.integer("stash_type"));
  Value* x = stashed_input(cx);
  Value* mean = cx.reduce(Op::ReduceMean, x, axes, true);
  Value* centred = cx.sub(x, mean);
  Value* deviation = root_mean_square(cx, centred, axes);
  Value* y = cx.mul(cx.as_type_of(cx.div(centred, deviation), cx.input(0)), cx.input(1));
  cx.replace({cx.input(2) ? cx.add(y, cx.input(2)) : y, cx.wants(1) ? cx.as_type(mean, stash) : nullptr,
              cx.wants(2) ? cx.as_type(cx.emit(Op::Reciprocal, {deviation}), stash) : nullptr});
}

void rms_normalization(Lowering& cx) {
  Value* x = stashed_input(cx);
  Value* normalized = cx.div(x, root_mean_square(cx, x, normalized_axes(cx)));
  cx.replace({cx.mul(cx.as_type_of(normalized, cx.input(1)), cx.input(1))});
}

void group_normalization(Lowering& cx) {
  const int rank = cx.rank_of(cx.input(0));
  const Ints axes = axis_range(2, rank + 1);
  Value* grouped = cx.split_axis(stashed_input(cx), 1, {cx.integer("num_groups"), -1});
  Value* centred = cx.sub(grouped, cx.reduce(Op::ReduceMean, grouped, axes, true));
  Value* normalized = cx.reshape_to(cx.div(centred, root_mean_square(cx, centred, axes)), {cx.sizes(cx.input(0))});
  const auto by_channel = [&](int i) {
    return rank > 2 ? cx.unsqueeze(cx.input(i), axis_range(1, rank - 1)) : cx.input(i);
  };
  Value* scaled = cx.mul(cx.as_type_of(normalized, cx.input(0)), by_channel(1));
  cx.replace({cx.add(scaled, by_channel(2))});
}

void mean_variance_normalization(Lowering& cx) {
  const Ints axes = cx.integers("axes");
  Value* x = cx.widened(cx.input(0));
  Value* centred = cx.sub(x, cx.reduce(Op::ReduceMean, x, axes, true));
  Value* deviation = cx.emit(Op::Sqrt, {mean_square(cx, centred, axes)});
  Value* y = cx.div(centred, cx.add(deviation, cx.like(x, cx.real("epsilon", 1e-9F))));
  cx.replace({cx.as_type_of(y, cx.input(0))});
}

// The largest power is 1, beside which small ones would round away, so it is left out of the sum.
Value* log_of_sum(Lowering& cx, Value* shifted, Value* powers, const Ints& axes) {
  Value* is_largest = cx.as_type_of(cx.emit(Op::Not, {cx.less(shifted, cx.like(shifted, 0))}), shifted);
  Value* ties = cx.sub(cx.reduce(Op::ReduceSum, is_largest, axes, true), cx.like(shifted, 1));
  return log_of_one_plus(cx, cx.add(cx.reduce(Op::ReduceSum, cx.sub(powers, is_largest), axes, true), ties));
}

void softmax(Lowering& cx) {
  const int64_t given = cx.integer("axis"),
                axis = cx.fact(cx.input(0)).shape ? cx.front_axis(given, cx.input(0)) : given;
  cx.replace({softmax_over(cx, cx.input(0), {axis}, cx.subject().is(Op::LogSoftmax))});
}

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

void gemm(Lowering& cx) {
  const auto times = [&](Value* x, float factor) {
    if (factor == 1) return x;
    if (is_integer(cx.fact(x).elem) && factor != std::trunc(factor)) refuse("it scales integers by a fraction");
    return cx.mul(x, cx.like(x, factor));
  };
  Value* a = cx.widened(cx.input(0));
  Value* b = cx.widened(cx.input(1));
  if (const int rank = cx.integer("transA") != 0 ? cx.rank_of(a) : 0; rank >= 2)
    a = cx.transpose(a, moving_axis(rank, rank - 1, rank - 2));
  if (cx.integer("transB") != 0) b = cx.transpose(b, {1, 0});
  Value* y = times(cx.emit(Op::MatMul, {a, b}), cx.real("alpha"));
  if (cx.input(2) && cx.real("beta") != 0) y = cx.add(y, times(cx.widened(cx.input(2)), cx.real("beta")));
  cx.replace({cx.as_type_of(y, cx.input(0))});
}

void grouped_matmul(Lowering& cx) {
  Value* weights = cx.gather(cx.input(1), cx.input(2), 0);
  if (cx.integer("transB") != 0) weights = cx.transpose(weights, {0, 1, 3, 2});
  Value* y = cx.squeeze(cx.emit(Op::MatMul, {cx.unsqueeze(cx.input(0), {1, 2}), weights}), {2});
  cx.replace({cx.input(3) ? cx.add(y, cx.gather(cx.input(3), cx.input(2), 0)) : y});
}

constexpr Expansion kReductionExpansions[] = {
    {Op::Gemm, gemm},
    {Op::GroupNormalization, group_normalization, ExpansionKind::function, 21},
    {Op::GroupedMatMul, grouped_matmul},
    {Op::LayerNormalization, layer_normalization},
    {Op::LogCumSumExp, log_cum_sum_exp},
    {Op::LogSoftmax, softmax, ExpansionKind::function, 13},
    {Op::MeanVarianceNormalization, mean_variance_normalization},
    {Op::NegativeLogLikelihoodLoss, negative_log_likelihood},
    {Op::RMSNormalization, rms_normalization},
    {Op::ReduceL1, reduce_l1, ExpansionKind::function, 18},
    {Op::ReduceL2, reduce_l2, ExpansionKind::function, 18},
    {Op::ReduceLogSum, reduce_log_sum, ExpansionKind::function, 18},
    {Op::ReduceLogSumExp, reduce_log_sum_exp, ExpansionKind::function, 18},
    {Op::ReduceSumSquare, reduce_sum_square, ExpansionKind::function, 18},
    {Op::Softmax, softmax, ExpansionKind::function, 13},
    {Op::SoftmaxCrossEntropyLoss, softmax_cross_entropy},
};

}  // namespace

Value* softmax_over(Lowering& cx, Value* data, const Ints& axes, bool logarithm) {
  Value* x = cx.widened(data);
  Value* shifted = cx.sub(x, cx.reduce(Op::ReduceMax, x, axes, true));
  Value* powers = cx.emit(Op::Exp, {shifted});
  Value* y = logarithm ? cx.sub(shifted, log_of_sum(cx, shifted, powers, axes))
                       : cx.div(powers, cx.reduce(Op::ReduceSum, powers, axes, true));
  return x == data ? y : cx.as_type_of(y, data);
}

std::span<const Expansion> reduction_expansions() { return kReductionExpansions; }

}  // namespace onnxc::core
