// The experimental operators that ONNX dropped in opset 9 or 10. They have no schema, so their defaults stand here.
#include <algorithm>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

Value* times_plus(Lowering& cx, Value* x, float factor, float offset) {
  if (factor != 1) x = cx.mul(x, cx.like(x, factor));
  return offset == 0 ? x : cx.add(x, cx.like(x, offset));
}

void affine(Lowering& cx) { cx.replace({times_plus(cx, cx.input(0), cx.real("alpha", 1), cx.real("beta"))}); }
void scale(Lowering& cx) { cx.replace({times_plus(cx, cx.input(0), cx.real("scale", 1), 0)}); }

// alpha * f(beta * x)
template <Op kFunction>
void scaled_activation(Lowering& cx) {
  Value* y = cx.emit(kFunction, {times_plus(cx, cx.input(0), cx.real("beta", 1), 0)});
  cx.replace({times_plus(cx, y, cx.real("alpha", 1), 0)});
}

void image_scaler(Lowering& cx) {
  Value* y = times_plus(cx, cx.input(0), cx.real("scale", 1), 0);
  const Tensor bias = cx.attribute("bias") ? dense_tensor_of(*cx.attribute("bias")) : Tensor();
  if (bias && bias.size() > 0) y = cx.add(y, cx.as_type_of(cx.constant(bias.reshaped({bias.size(), 1, 1})), y));
  cx.replace({y});
}

// `border` is left, top, right, bottom. `scale`, if given, is the height and width that remain.
void crop(Lowering& cx) {
  const Ints border = cx.integers("border"), size = cx.integers("scale");
  if (border.size() != 4 || (!size.empty() && size.size() != 2)) refuse("it needs four borders, and two sizes or none");
  const auto end = [&](int axis) {
    if (!size.empty()) return border[1 - axis] + size[axis];
    return border[3 - axis] == 0 ? INT64_MAX : -border[3 - axis];
  };
  cx.replace({cx.slice(cx.input(0), {{border[1], border[0]}, {end(0), end(1)}, {2, 3}, {1, 1}})});
}

void dynamic_slice(Lowering& cx) {
  if (!cx.input(1) || !cx.input(2)) refuse("it has no starts or no ends");
  cx.replace({cx.emit(Op::Slice, cx.subject().inputs())});
}

void constant_fill(Lowering& cx) {
  Value* shape = cx.ints(cx.integers("shape"));
  if (Value* x = cx.input(0)) shape = cx.integer("input_as_shape") != 0 ? cx.as_type(x, ElemType::int64) : cx.sizes(x);
  const auto type = static_cast<ElemType>(cx.integer("dtype", static_cast<int>(ElemType::float32)));
  if (!is_float(type) && !is_integer(type) && type != ElemType::boolean) refuse("its dtype holds no numbers");
  cx.replace({cx.filled({shape, cx.ints(cx.integers("extra_shape"))}, type, cx.real("value"))});
}

void early_thresholded_relu(Lowering& cx) {
  cx.replace({cx.emit(Op::ThresholdedRelu, {cx.input(0)}, {{"alpha", cx.real("alpha", 1)}})});
}

void early_mean_variance_normalization(Lowering& cx) {
  Value* x = cx.input(0);
  Ints axes = axis_range(0, cx.rank_of(x));
  if (cx.integer("across_channels") == 0) core::erase(axes, 1);
  if (cx.integer("normalize_variance", 1) == 0)
    return cx.replace({cx.sub(x, cx.reduce(Op::ReduceMean, x, axes, true))});
  cx.replace({cx.emit(Op::MeanVarianceNormalization, {x}, {{"axes", axes}})});
}

struct Withdrawn {
  std::string_view name;
  LoweringRule rule;
};

constexpr Withdrawn kWithdrawn[] = {
    {"Affine", affine},
    {"ConstantFill", constant_fill},
    {"Crop", crop},
    {"DynamicSlice", dynamic_slice},
    {"ImageScaler", image_scaler},
    {"MeanVarianceNormalization", early_mean_variance_normalization},
    {"ParametricSoftplus", scaled_activation<Op::Softplus>},
    {"Scale", scale},
    {"ScaledTanh", scaled_activation<Op::Tanh>},
    {"ThresholdedRelu", early_thresholded_relu},
};

}  // namespace

LoweringRule find_withdrawn_expansion(const Node& node) {
  const auto* found = std::ranges::find(kWithdrawn, node.op_type(), &Withdrawn::name);
  if (found == std::end(kWithdrawn)) return nullptr;
  return node.input(0) || found->rule == constant_fill ? found->rule : nullptr;
}

}  // namespace onnxc::core
