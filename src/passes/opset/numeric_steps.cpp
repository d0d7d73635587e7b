// Steps of the operators that compute: arithmetic, casts, quantization and layers.
#include <cmath>

#include "passes/opset/steps.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void bounds_to_inputs(Lowering& cx) {
  for (const int position : {1, 2}) {
    const char* const name = position == 1 ? "min" : "max";
    // The attributes default to the limits of float, which in float16 are infinite; the inputs to the type's own.
    if (cx.subject().attribute(name) || cx.fact(cx.input(0)).elem == ElemType::float16)
      cx.subject().set_input(position, cx.like(cx.input(0), cx.real(name)));
    cx.subject().remove_attribute(name);
  }
}

// Until opset 12 a runtime computes float16 in float, where an omitted bound lets an infinity pass.
void state_half_bounds(Lowering& cx) {
  for (const int position : {1, 2}) {
    if (!cx.input(position) && cx.fact(cx.input(0)).elem == ElemType::float16)
      cx.subject().set_input(position, cx.like(cx.input(0), position == 1 ? -INFINITY : INFINITY));
  }
}

void bounds_to_attributes(Lowering& cx) {
  if (cx.input(1) && cx.input(2) && float_input(cx, 1) > float_input(cx, 2))
    refuse("its bounds must be in order there");
  if (cx.fact(cx.input(0)).elem == ElemType::float64 && !(cx.input(1) && cx.input(2)))
    refuse("its bounds cannot be the limits of double there");
  if (cx.input(1)) cx.subject().set_attribute({"min", float_input(cx, 1)});
  if (cx.input(2)) cx.subject().set_attribute({"max", float_input(cx, 2)});
  keep_inputs(cx, 1);
}

void require_equal_shapes(Lowering& cx) {
  const std::optional<Shape>& shape = cx.fact(cx.input(0)).shape;
  for (const Value* input : cx.subject().inputs()) {
    if (input != cx.input(0) && (!shape || shape != cx.fact(input).shape)) refuse("it does not broadcast there");
  }
}

void require_integer_modulo(Lowering& cx) {
  if (cx.integer("fmod") == 0 && !is_integer(cx.type_of(cx.input(0)))) refuse("floats need fmod = 1 there");
}

// Before opset 28, shifting by the width of the type or more has no stated result.
void zero_long_shifts(Lowering& cx) {
  const ElemType type = cx.type_of(cx.input(0));
  if (is_signed_integer(type)) refuse(cat("its inputs cannot be ", to_string(type), " there"));
  bool all_short = static_cast<bool>(cx.known(cx.input(1)));
  for (const int64_t amount : all_short ? cx.ints_input(1) : Ints())
    all_short &= amount >= 0 && amount < bit_width(type);
  if (all_short) return;
  Value* is_short = cx.cast(cx.less(cx.input(1), cx.scalar(type, bit_width(type))), type);
  cx.replace({cx.mul(cx.repeat_subject(cx.subject().inputs()).output(), is_short)});
}

// It only matters for types that came with it, which the check of types turns away.
void drop_saturate(Lowering& cx) { cx.subject().remove_attribute("saturate"); }

// It only matters for half precision.
void drop_stash_type(Lowering& cx) {
  if (bit_width(cx.fact(cx.input(0)).elem) != 16) cx.subject().remove_attribute("stash_type");
}

// Opset 24 changed what a saturating cast to the types without infinities makes of an infinity.
void check_saturation(Lowering& cx) {
  const ElemType to = cx.fact(cx.subject().output()).elem;
  const bool is_fnuz = to == ElemType::float8e4m3fnuz || to == ElemType::float8e5m2fnuz;
  if (is_fnuz && cx.integer("saturate") != 0) refuse(cat("an infinity becomes another ", to_string(to), " there"));
  cx.subject().remove_attribute("round_mode");
}

void require_one_scale(Lowering& cx) {
  const std::optional<Ints> dims = cx.fact(cx.input(1)).constant_shape();
  if (!dims || element_count(*dims) != 1) refuse("it cannot have a scale for each channel there");
  for (const int position : {1, 2}) {
    if (!dims->empty() && cx.input(position)) cx.subject().set_input(position, cx.reshape(cx.input(position), {}));
  }
  cx.subject().remove_attribute("axis");
}

// Before opset 21 only the zero point tells the type of the result.
void state_zero_point(Lowering& cx) {
  const auto type = static_cast<ElemType>(cx.integer("output_dtype"));
  cx.subject().remove_attribute("output_dtype");
  if (type == ElemType::undefined || type == ElemType::uint8 || cx.input(2)) return;
  if (bit_width(type) < 8) refuse(cat("its output cannot be ", to_string(type), " there"));
  cx.subject().set_input(2, cx.filled({cx.sizes(cx.input(1))}, type));
}

// A type attribute that repeats the type of the scale says nothing.
void drop_type_of_scale(Lowering& cx) {
  const char* const name = cx.subject().is(Op::QuantizeLinear) ? "precision" : "output_dtype";
  if (cx.integer(name) == static_cast<int>(cx.fact(cx.input(1)).elem)) cx.subject().remove_attribute(name);
}

void require_inference_mode(Lowering& cx) {
  for (int i = 1; i < cx.subject().output_count(); ++i) {
    if (cx.subject().output(i)) refuse("its outputs in training differ there");
  }
  while (cx.subject().output_count() > 1) cx.subject().remove_output(1);
}

void drop_unread_mask(Lowering& cx) {
  if (cx.wants(1)) refuse("its mask differs there");
  if (cx.subject().output_count() > 1) cx.subject().remove_output(1);
}

void ratio_to_input(Lowering& cx) {
  // Outside training it has no effect, but a runtime refuses an input that is out of range.
  if (cx.subject().attribute("ratio") && cx.real("ratio") >= 0 && cx.real("ratio") < 1)
    cx.subject().set_input(1, cx.scalar(ElemType::float32, cx.real("ratio")));
  cx.subject().remove_attribute("ratio");
}

// Outside training, Dropout keeps everything.
void dropout_without_training(Lowering& cx) {
  if (cx.input(2) && (!cx.known(cx.input(2)) || cx.known(cx.input(2)).to_ints() != Ints{0}))
    refuse("it has no training mode there");
  if (cx.wants(1)) return cx.replace({cx.input(0), cx.filled({cx.sizes(cx.input(0))}, ElemType::boolean, 1)});
  if (const std::optional<double> ratio = constant_scalar(cx.input(1)))
    cx.subject().set_attribute({"ratio", static_cast<float>(*ratio)});
  cx.subject().remove_attribute("seed");
  keep_inputs(cx, 1);
}

void state_zero_bias(Lowering& cx) {
  if (!cx.input(2)) cx.subject().set_input(2, cx.like(cx.input(0), 0));
}

void require_matrix(Lowering& cx) {
  if (cx.rank_of(cx.input(0)) != 2) refuse("its first input must be a matrix there");
  if (cx.real("beta") == 0) keep_inputs(cx, 2);
}

// The scale and bias were per group, and are per channel from opset 21.
void spread_over_groups(Lowering& cx) {
  Value* group_size = cx.div(cx.size(cx.input(0), 1), cx.ints({cx.integer("num_groups")}));
  for (const int position : {1, 2}) {
    Value* column = cx.unsqueeze(cx.input(position), {1});
    cx.subject().set_input(position, cx.reshape(cx.emit(Op::Expand, {column, group_size}), {-1}));
  }
  if (cx.fact(cx.input(0)).elem == ElemType::float64)
    cx.subject().set_attribute({"stash_type", static_cast<int>(ElemType::float64)});
}

void refuse_scale_per_group(Lowering& /*cx*/) { refuse("its scale is per group there"); }

bool mask_covers_all_keys(const Lowering& cx) {
  const std::optional<Expr> covered = cx.dim(cx.input(3), -1), keys = cx.dim(cx.input(1), -2);
  const std::optional<Expr> past = cx.input(4) ? cx.dim(cx.input(4), -2) : Expr(0);
  return !cx.input(3) || (covered && keys && past && proved_equal(*covered, *keys + *past));
}

Value* key_count(Lowering& cx) {
  return cx.input(4) ? cx.add(cx.size(cx.input(1), -2), cx.size(cx.input(4), -2)) : cx.size(cx.input(1), -2);
}

// A mask with one column is broadcast over the keys in opset 23. From 24 it would hide all but the first.
void broadcast_mask(Lowering& cx) {
  const std::optional<Expr> covered = cx.dim(cx.input(3), -1);
  if (mask_covers_all_keys(cx) || (covered && proved_different(*covered, 1))) return;
  cx.subject().set_input(3, cx.emit(Op::Expand, {cx.input(3), key_count(cx)}));
}

// From opset 24 a mask that is too short hides the keys past its end.
void pad_mask(Lowering& cx) {
  if (mask_covers_all_keys(cx)) return;
  Value* mask = cx.input(3);
  if (is_integer(cx.type_of(mask)) || cx.rank_of(mask) == 0) refuse("its mask must cover all keys there");
  Value* pads = cx.concat({cx.ints(Ints(2 * cx.rank_of(mask) - 1, 0)), cx.sub(key_count(cx), cx.size(mask, -1))}, 0);
  Value* hidden = cx.like(mask, cx.type_of(mask) == ElemType::boolean ? 0 : -INFINITY);
  cx.subject().set_input(3, cx.emit(Op::Pad, {mask, pads, hidden}));
}

constexpr float kOldHammingAlpha = 25.0F / 46, kOldHammingBeta = 21.0F / 46;

void state_hamming_coefficients(Lowering& cx) {
  cx.subject().set_attribute({"alpha", kOldHammingAlpha});
  cx.subject().set_attribute({"beta", kOldHammingBeta});
}

void drop_hamming_coefficients(Lowering& cx) {
  if (cx.real("alpha") != kOldHammingAlpha || cx.real("beta") != kOldHammingBeta)
    refuse("its coefficients are fixed there");
  cx.subject().remove_attribute("alpha");
  cx.subject().remove_attribute("beta");
}

// Earlier versions subtract two large means, which cancels, and in the input's own precision.
void refuse_older_variance(Lowering& /*cx*/) { refuse("it is less precise there"); }

constexpr Step kNumericSteps[] = {
    {Op::Attention, 24, broadcast_mask, pad_mask},
    {Op::BatchNormalization, 14, require_inference_mode, require_inference_mode},
    {Op::BitShift, 28, nullptr, zero_long_shifts},
    {Op::Cast, 19, nullptr, drop_saturate},
    {Op::Cast, 24, check_saturation, check_saturation},
    {Op::CastLike, 19, nullptr, drop_saturate},
    {Op::CastLike, 24, check_saturation, check_saturation},
    {Op::Clip, 11, bounds_to_inputs, bounds_to_attributes},
    {Op::Clip, 12, state_half_bounds, nullptr},
    {Op::DequantizeLinear, 13, nullptr, require_one_scale},
    {Op::DequantizeLinear, 23, nullptr, drop_type_of_scale},
    {Op::Dropout, 10, drop_unread_mask, drop_unread_mask},
    {Op::Dropout, 12, ratio_to_input, dropout_without_training},
    {Op::Gemm, 11, nullptr, state_zero_bias},
    {Op::Gemm, 29, nullptr, require_matrix},
    {Op::GroupNormalization, 21, spread_over_groups, refuse_scale_per_group},
    {Op::HammingWindow, 29, state_hamming_coefficients, drop_hamming_coefficients},
    {Op::Max, 8, nullptr, require_equal_shapes},
    {Op::Mean, 8, nullptr, require_equal_shapes},
    {Op::MeanVarianceNormalization, 29, nullptr, refuse_older_variance},
    {Op::Min, 8, nullptr, require_equal_shapes},
    {Op::Mod, 28, nullptr, require_integer_modulo},
    {Op::QuantizeLinear, 13, nullptr, require_one_scale},
    {Op::QuantizeLinear, 19, nullptr, drop_saturate},
    {Op::QuantizeLinear, 21, nullptr, state_zero_point},
    {Op::QuantizeLinear, 23, nullptr, drop_type_of_scale},
    {Op::Range, 27, nullptr, drop_stash_type},
    {Op::Sum, 8, nullptr, require_equal_shapes},
};

}  // namespace

std::span<const Step> numeric_steps() { return kNumericSteps; }

}  // namespace onnxc::core
