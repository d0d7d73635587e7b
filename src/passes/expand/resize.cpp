// Coordinates are computed in float and in the order of the standard's formulas, so that they round as a kernel's do.
#include "passes/expand/resize.h"

#include <algorithm>
#include <cmath>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

// Each value is a list of one.
struct ResizedAxis {
  int64_t axis;
  Value *from, *to;    // The sizes.
  Value* scale;        // A float.
  Value *start, *end;  // Of the region of interest, as floats; null without one.
};

std::string coordinate_mode(const Lowering& cx) {
  return cx.schema().since < 11 ? "asymmetric" : cx.text("coordinate_transformation_mode");
}

Value* given_scales(const Lowering& cx) { return cx.input(cx.schema().since < 11 ? 1 : 2); }
Value* given_sizes(const Lowering& cx) { return cx.fixed_dim(cx.input(3), 0) == 0 ? nullptr : cx.input(3); }
Value* to_float(Lowering& cx, Value* x) { return cx.as_type(x, ElemType::float32); }
Value* float_scalar(Lowering& cx, double number) { return cx.scalar(ElemType::float32, number); }

Ints listed_axes(const Lowering& cx) {
  Ints axes = cx.integers("axes");
  for (int64_t& axis : axes) axis = cx.front_axis(axis, cx.input(0));
  return axes.empty() ? axis_range(0, cx.rank_of(cx.input(0))) : axes;
}

// The scale of the `i`th listed axis, if it is the same on every run.
std::optional<float> fixed_scale(const Lowering& cx, int64_t i, int64_t axis) {
  if (!given_sizes(cx)) {
    const Tensor scales = cx.known(given_scales(cx));
    return scales && i < scales.size() ? std::optional(static_cast<float>(scales.to_doubles()[i])) : std::nullopt;
  }
  const std::string policy = cx.text("keep_aspect_ratio_policy");
  const std::optional<Expr> from = cx.dim(cx.input(0), axis), to = cx.dim(cx.subject().output(), axis);
  if (!from || !to || (!policy.empty() && policy != "stretch")) return std::nullopt;
  if (proved_equal(*from, *to)) return 1;
  if (!to->constant() || from->constant().value_or(0) == 0) return std::nullopt;
  return static_cast<float>(*to->constant()) / static_cast<float>(*from->constant());
}

std::vector<ResizedAxis> resized_axes(Lowering& cx) {
  const Ints axes = listed_axes(cx);
  const bool crops = coordinate_mode(cx) == "tf_crop_and_resize";
  if ((!given_sizes(cx) && !given_scales(cx)) || (crops && !cx.input(1))) refuse("one of its inputs is missing");
  Value* from = cx.gather(cx.sizes(cx.input(0)), cx.ints(axes), 0);
  Value* to = given_sizes(cx);
  Value* scales = to ? cx.div(to_float(cx, to), to_float(cx, from)) : given_scales(cx);
  if (cx.fact(scales).rank() != 1) scales = cx.reshape(scales, {-1});  // Runtimes accept a row of scales as a list.
  const std::string policy = cx.text("keep_aspect_ratio_policy");
  if (to && policy.starts_with("not_")) {
    Value* common = cx.reduce(policy == "not_larger" ? Op::ReduceMin : Op::ReduceMax, scales, {0}, true);
    scales = cx.gather(common, cx.ints(Ints(axes.size(), 0)), 0);
    to = cx.cast(cx.add(cx.mul(scales, to_float(cx, from)), float_scalar(cx, 0.5)), ElemType::int64);
  }
  if (!to) to = cx.cast(cx.mul(scales, to_float(cx, from)), ElemType::int64);
  std::vector<ResizedAxis> resized;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    if (!crops && fixed_scale(cx, i, axes[i]) == 1) continue;
    const auto pick = [&](Value* list, int64_t offset = 0) { return cx.gather(list, cx.ints({offset + i}), 0); };
    const std::optional<float> scale = fixed_scale(cx, i, axes[i]);
    resized.push_back({axes[i], pick(from), pick(to),
                       scale ? cx.constant(Tensor::scalar(ElemType::float32, *scale).reshaped({1})) : pick(scales),
                       crops ? to_float(cx, pick(cx.input(1))) : nullptr,
                       crops ? to_float(cx, pick(cx.input(1), std::ssize(axes))) : nullptr});
  }
  return resized;
}

// Where each position of the result lies in the input.
Value* source_coordinates(Lowering& cx, const ResizedAxis& axis) {
  const std::string mode = coordinate_mode(cx);
  Value* one = float_scalar(cx, 1);
  Value* half = float_scalar(cx, 0.5);
  Value* x = to_float(cx, cx.iota(axis.to));
  Value* from = to_float(cx, axis.from);
  Value* to = to_float(cx, axis.to);
  Value* is_long = cx.less(one, to);
  Value* intervals = cx.where(is_long, cx.sub(to, one), one);
  Value* last = cx.sub(from, one);
  if (mode == "asymmetric") return cx.div(x, axis.scale);
  if (mode == "align_corners") return cx.div(cx.mul(x, last), intervals);
  if (mode == "tf_crop_and_resize") {
    Value* along = cx.div(cx.mul(cx.mul(x, cx.sub(axis.end, axis.start)), last), intervals);
    Value* middle = cx.mul(cx.mul(half, cx.add(axis.start, axis.end)), last);
    return cx.where(is_long, cx.add(cx.mul(axis.start, last), along), middle);
  }
  if (mode == "half_pixel_symmetric") {
    // Kernels finish this formula in double.
    const auto wide = [&](Value* value) { return cx.cast(value, ElemType::float64); };
    Value* offset = cx.mul(cx.mul(from, half), cx.sub(one, cx.div(to, cx.mul(axis.scale, from))));
    return to_float(cx, cx.sub(cx.add(wide(offset), cx.div(wide(cx.add(x, half)), wide(axis.scale))), wide(half)));
  }
  Value* centres = cx.div(cx.add(x, half), axis.scale);
  Value* shifted = mode == "tf_half_pixel_for_nn" ? centres : cx.sub(centres, half);
  if (mode == "pytorch_half_pixel") shifted = cx.where(is_long, shifted, float_scalar(cx, 0));
  return mode == "tf_half_pixel_for_nn" ? cx.where(cx.equal(axis.scale, one), x, shifted) : shifted;
}

Value* nearest_positions(Lowering& cx, const ResizedAxis& axis, Value* x) {
  Value* below = cx.emit(Op::Floor, {x});
  Value* above = cx.emit(Op::Ceil, {x});
  if (cx.schema().since < 11) return cx.where(cx.less(axis.scale, float_scalar(cx, 1)), above, below);
  const std::string mode = cx.text("nearest_mode");
  if (mode == "floor" || mode == "ceil") return mode == "floor" ? below : above;
  // The division that gave `x` may have missed a tie by a rounding error.
  constexpr double kTieWidth = 1e-6;
  Value* limit = float_scalar(cx, mode == "round_prefer_ceil" ? 0.5 - kTieWidth : 0.5 + kTieWidth);
  return cx.where(cx.less(limit, cx.sub(x, below)), above, below);
}

Value* clamped(Lowering& cx, const ResizedAxis& axis, Value* positions) {
  Value* last = cx.sub(to_float(cx, axis.from), float_scalar(cx, 1));
  return cx.where(cx.less(last, positions), last, cx.emit(Op::Relu, {positions}));
}

Value* clamped_indices(Lowering& cx, const ResizedAxis& axis, Value* positions) {
  return cx.cast(clamped(cx, axis, positions), ElemType::int64);
}

Value* is_outside(Lowering& cx, const ResizedAxis& axis, Value* positions) {
  Value* last = cx.sub(to_float(cx, axis.from), float_scalar(cx, 1));
  return cx.emit(Op::Or, {cx.less(positions, float_scalar(cx, 0)), cx.less(last, positions)});
}

// Each result is a weighted sum of the elements around its coordinate. Antialiasing widens the filter when shrinking.
Value* interpolate(Lowering& cx, Value* data, const ResizedAxis& axis, Value* x) {
  const bool is_cubic = cx.text("mode") == "cubic", antialiases = cx.integer("antialias") != 0;
  Value* one = float_scalar(cx, 1);
  Value* squeeze = antialiases ? cx.where(cx.less(axis.scale, one), axis.scale, one) : cx.reshape(one, {1});
  Value* reach = cx.emit(Op::Ceil, {cx.div(float_scalar(cx, is_cubic ? 2 : 1), squeeze)});
  Value* offsets = cx.sub(to_float(cx, cx.iota(cx.cast(cx.add(reach, reach), ElemType::int64))), cx.sub(reach, one));
  x = cx.unsqueeze(x, {1});
  // Where one element alone counts, every tap reads it, as a weight of 0 would turn a neighbour's infinity into NaN.
  Value* is_single = axis.start ? cx.scalar(ElemType::boolean, 0) : cx.equal(axis.scale, one);
  if (!is_cubic && !antialiases) {
    x = clamped(cx, axis, x);
    is_single = cx.emit(Op::Or, {is_single, cx.equal(x, cx.sub(to_float(cx, axis.from), one))});
  }
  Value* taps = cx.add(cx.emit(Op::Floor, {x}), cx.where(is_single, float_scalar(cx, 0), offsets));
  Value* distance = cx.mul(cx.emit(Op::Abs, {cx.sub(taps, x)}), squeeze);
  Value* weights =
      is_cubic ? cubic_filter(cx, distance, cx.real("cubic_coeff_a")) : cx.emit(Op::Relu, {cx.sub(one, distance)});
  if (cx.integer("exclude_outside") != 0) weights = cx.where(is_outside(cx, axis, taps), float_scalar(cx, 0), weights);
  weights = cx.div(weights, cx.reduce(Op::ReduceSum, weights, {1}, true));
  const int64_t after = cx.rank_of(cx.input(0)) - axis.axis - 1;
  if (after > 0) weights = cx.unsqueeze(weights, axis_range(2, 2 + after));
  Value* terms = cx.mul(cx.gather(data, clamped_indices(cx, axis, taps), axis.axis), cx.as_type_of(weights, data));
  return cx.reduce(Op::ReduceSum, terms, {axis.axis + 1}, false);
}

void resize_by_gathers(Lowering& cx) {
  const bool is_nearest = cx.text("mode") == "nearest";
  if (!is_nearest && !is_float(cx.type_of(cx.input(0)))) refuse("runtimes disagree on how integers are interpolated");
  Value* y = is_nearest ? cx.input(0) : cx.widened(cx.input(0));
  Value* is_lost = nullptr;
  for (const ResizedAxis& axis : resized_axes(cx)) {
    Value* x = source_coordinates(cx, axis);
    y = is_nearest ? cx.gather(y, clamped_indices(cx, axis, nearest_positions(cx, axis, x)), axis.axis)
                   : interpolate(cx, y, axis, x);
    if (!axis.start) continue;
    const int64_t after = cx.rank_of(cx.input(0)) - axis.axis - 1;
    Value* outside = is_outside(cx, axis, after > 0 ? cx.unsqueeze(x, axis_range(1, 1 + after)) : x);
    is_lost = is_lost ? cx.emit(Op::Or, {is_lost, outside}) : outside;
  }
  if (is_lost) y = cx.where(is_lost, cx.like(y, cx.real("extrapolation_value")), y);
  cx.replace({is_nearest ? y : cx.as_type_of(y, cx.input(0))});
}

// For every axis; nothing unless they are fixed and, where sizes were given, lead to those sizes.
std::optional<std::vector<double>> fixed_scales(const Lowering& cx) {
  const Ints axes = listed_axes(cx);
  std::vector<double> scales(cx.rank_of(cx.input(0)), 1);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const std::optional<float> scale = fixed_scale(cx, i, axes[i]);
    if (!scale) return std::nullopt;
    scales[axes[i]] = *scale;
    if (!given_sizes(cx) || *scale == 1) continue;
    // Runtimes multiply in float or in double.
    const double size = scales[axes[i]] * static_cast<double>(*cx.fixed_dim(cx.input(0), axes[i]));
    const auto wanted = static_cast<double>(*cx.fixed_dim(cx.subject().output(), axes[i]));
    if (std::floor(size) != wanted || std::floor(static_cast<float>(size)) != wanted) return std::nullopt;
  }
  return scales;
}

// In opset 10 coordinates are asymmetric, and "nearest" rounds down on an axis that grows and up on one that shrinks.
bool maps_as_in_opset_10(const Lowering& cx, const std::optional<std::vector<double>>& scales) {
  const std::string mode = coordinate_mode(cx), rounding = cx.text("nearest_mode");
  if (cx.schema().since < 11) return true;
  if (cx.text("mode") != "nearest")
    return mode == "asymmetric" && cx.text("mode") == "linear" && cx.integer("antialias") == 0;
  const auto is_same = [&](double scale) {
    if (mode == "asymmetric") return scale == 1 || rounding == (scale > 1 ? "floor" : "ceil");
    // With a whole factor these repeat each element.
    const bool centres = mode == "half_pixel" || mode == "pytorch_half_pixel";
    const bool repeats =
        centres ? rounding.starts_with("round") : mode == "tf_half_pixel_for_nn" && rounding == "floor";
    return repeats && scale == std::floor(scale);
  };
  return scales && std::ranges::all_of(*scales, is_same);
}

Value* scale_list(Lowering& cx, const std::vector<double>& scales) {
  return cx.constant(Tensor::from_doubles(ElemType::float32, {std::ssize(scales)}, scales));
}

}  // namespace

Value* cubic_filter(Lowering& cx, Value* distance, double a) {
  const auto polynomial = [&](std::initializer_list<double> coefficients) {
    Value* sum = nullptr;
    for (const double coefficient : coefficients)
      sum = sum ? cx.add(cx.mul(sum, distance), cx.like(distance, coefficient)) : cx.like(distance, coefficient);
    return sum;
  };
  Value* outer =
      cx.where(cx.less(distance, cx.like(distance, 2)), polynomial({a, -5 * a, 8 * a, -4 * a}), cx.like(distance, 0));
  return cx.where(cx.less(distance, cx.like(distance, 1)), polynomial({a + 2, -a - 3, 0, 1}), outer);
}

Value* resize_scales_in_opset_10(Lowering& cx) {
  const std::optional<std::vector<double>> scales = cx.fact(cx.input(0)).shape ? fixed_scales(cx) : std::nullopt;
  if (!maps_as_in_opset_10(cx, scales)) refuse("it maps coordinates differently there");
  if (!given_sizes(cx)) return given_scales(cx);
  if (!scales) refuse("there is no input 'sizes' there");
  return scale_list(cx, *scales);
}

void expand_resize(Lowering& cx) {
  const std::optional<std::vector<double>> scales = cx.target() < 10 ? fixed_scales(cx) : std::nullopt;
  if (!scales || !maps_as_in_opset_10(cx, scales) || std::ranges::any_of(*scales, [](double n) { return n < 1; }))
    return resize_by_gathers(cx);
  cx.write_for(9);
  cx.replace({cx.emit(Op::Upsample, {cx.input(0), scale_list(cx, *scales)}, {{"mode", cx.text("mode")}})});
}

}  // namespace onnxc::core
