// Softmax and the normalizations.
#include <cfloat>

#include "passes/expand/expansions.h"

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

constexpr Expansion kNormalizationExpansions[] = {
    {Op::GroupNormalization, group_normalization, ExpansionKind::function, 21},
    {Op::LayerNormalization, layer_normalization},
    {Op::LogSoftmax, softmax, ExpansionKind::function, 13},
    {Op::MeanVarianceNormalization, mean_variance_normalization},
    {Op::RMSNormalization, rms_normalization},
    {Op::Softmax, softmax, ExpansionKind::function, 13},
};

}  // namespace

Value* softmax_over(Lowering& cx, Value* data, const Ints& axes, bool logarithm) {
  Value* x = cx.widened(data);
  Value* largest = cx.reduce(Op::ReduceMax, x, axes, true);
  Value* shifted = cx.sub(x, largest);
  Value* powers = cx.emit(Op::Exp, {shifted});
  Value* total = logarithm ? log_of_sum(cx, shifted, powers, axes) : cx.reduce(Op::ReduceSum, powers, axes, true);
  // For doubles, runtimes give -inf beside an infinity. For floats they give NaN, as this formula does.
  if (logarithm && cx.fact(x).elem == ElemType::float64)
    total = cx.where(cx.less(cx.like(x, DBL_MAX), largest), cx.like(x, 0), total);
  Value* y = logarithm ? cx.sub(shifted, total) : cx.div(powers, total);
  return x == data ? y : cx.as_type_of(y, data);
}

std::span<const Expansion> normalization_expansions() { return kNormalizationExpansions; }

}  // namespace onnxc::core
