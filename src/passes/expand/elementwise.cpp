// Activations, comparisons and other operators that work element by element.
#include <cmath>
#include <numbers>

#include <cfloat>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

Value* scaled(Lowering& cx, Value* x, double factor) { return factor == 1 ? x : cx.mul(x, cx.like(x, factor)); }
Value* shifted(Lowering& cx, Value* x, double offset) { return cx.add(x, cx.like(x, offset)); }
Value* is_below(Lowering& cx, Value* x, double bound) { return cx.less(x, cx.like(x, bound)); }

// Near 0 the subtraction would cancel, and tanh(x/2) * (exp(x) + 1) does not.
Value* exp_minus_one(Lowering& cx, Value* x) {
  Value* power = cx.emit(Op::Exp, {x});
  Value* near_zero = cx.mul(cx.emit(Op::Tanh, {scaled(cx, x, 0.5)}), shifted(cx, power, 1));
  Value* size = cx.emit(Op::Abs, {x});
  Value* elsewhere = cx.where(is_below(cx, size, 0.5), near_zero, shifted(cx, power, -1));
  return cx.where(cx.less(cx.like(x, 1e-18), size), elsewhere, cx.where(cx.equal(x, x), x, power));
}

Value* elu_of(Lowering& cx, Value* x, double alpha) {
  return cx.where(is_below(cx, x, 0), scaled(cx, shifted(cx, cx.emit(Op::Exp, {x}), -1), alpha), x);
}

Value* elu(Lowering& cx, Value* x) { return elu_of(cx, x, cx.real("alpha")); }
Value* selu(Lowering& cx, Value* x) { return scaled(cx, elu(cx, x), cx.real("gamma")); }

Value* celu(Lowering& cx, Value* x) {
  const double alpha = cx.real("alpha");
  Value* ratio = alpha == 1 ? x : cx.div(x, cx.like(x, alpha));
  if (alpha > 0) return scaled(cx, cx.emit(Op::Elu, {ratio}), alpha);
  // A negative alpha turns the sign around, so that Elu would bend the wrong half.
  Value* curve = scaled(cx, shifted(cx, cx.emit(Op::Exp, {ratio}), -1), alpha);
  return cx.emit(Op::Add, {cx.emit(Op::Relu, {x}), cx.emit(Op::Min, {curve, cx.like(x, 0)})});
}

Value* hard_sigmoid(Lowering& cx, Value* x) {
  Value* line = shifted(cx, scaled(cx, x, cx.real("alpha")), cx.real("beta"));
  return cx.emit(Op::Max, {cx.emit(Op::Min, {line, cx.like(x, 1)}), cx.like(x, 0)});
}

Value* hard_swish(Lowering& cx, Value* x) {
  return cx.mul(x, cx.emit(Op::HardSigmoid, {x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}}));
}

Value* relu(Lowering& cx, Value* x) { return cx.emit(Op::Max, {x, cx.like(x, 0)}); }
Value* leaky_relu(Lowering& cx, Value* x) { return cx.where(is_below(cx, x, 0), scaled(cx, x, cx.real("alpha")), x); }
Value* prelu(Lowering& cx, Value* x) { return cx.where(is_below(cx, x, 0), cx.mul(x, cx.input(1)), x); }

Value* thresholded_relu(Lowering& cx, Value* x) {
  return cx.where(cx.less(cx.like(x, cx.real("alpha")), x), x, cx.like(x, 0));
}

Value* shrink(Lowering& cx, Value* x) {
  const double bound = cx.real("lambd"), bias = cx.real("bias");
  Value* real = is_integer(cx.fact(x).elem) ? cx.cast(x, ElemType::float64) : x;
  Value* above = cx.where(cx.less(cx.like(real, bound), real), shifted(cx, real, -bias), cx.like(real, 0));
  return cx.as_type_of(cx.where(is_below(cx, real, -bound), shifted(cx, real, bias), above), x);
}

// max(x, 0) + log(1 + exp(-|x|)) cannot overflow.
Value* softplus(Lowering& cx, Value* x) {
  Value* small = cx.emit(Op::Exp, {cx.emit(Op::Neg, {cx.emit(Op::Abs, {x})})});
  return cx.add(relu(cx, x), log_of_one_plus(cx, small));
}

Value* softsign(Lowering& cx, Value* x) { return cx.div(x, shifted(cx, cx.emit(Op::Abs, {x}), 1)); }
Value* mish(Lowering& cx, Value* x) { return cx.mul(x, cx.emit(Op::Tanh, {cx.emit(Op::Softplus, {x})})); }
Value* swish(Lowering& cx, Value* x) { return cx.mul(x, cx.emit(Op::Sigmoid, {scaled(cx, x, cx.real("alpha"))})); }

// In the order of operations that runtimes know how to fuse again.
Value* gelu(Lowering& cx, Value* x) {
  Value* curve = nullptr;
  if (cx.text("approximate") == "tanh") {
    Value* cubic = cx.add(x, scaled(cx, cx.emit(Op::Pow, {x, cx.like(x, 3)}), 0.044715));
    curve = cx.emit(Op::Tanh, {scaled(cx, cubic, std::sqrt(2 / std::numbers::pi))});
  } else {
    curve = cx.emit(Op::Erf, {cx.div(x, cx.like(x, std::numbers::sqrt2))});
  }
  return cx.mul(scaled(cx, x, 0.5), shifted(cx, curve, 1));
}

Value* swiglu(Lowering& cx, Value* x) {
  return cx.mul(cx.emit(Op::Swish, {x}, {{"alpha", cx.real("alpha")}}), cx.widened(cx.input(1)));
}

Value* geglu(Lowering& cx, Value* x) {
  return cx.mul(cx.emit(Op::Gelu, {x}, {{"approximate", cx.text("approximate")}}), cx.widened(cx.input(1)));
}

// `pick` is Max for a lower bound, and Min for an upper one. Unlike these, Clip ignores a bound that is NaN, and takes
// a list of one number for a scalar.
Value* bounded(Lowering& cx, Op pick, Value* x, Value* bound) {
  if (!bound) return x;
  const Tensor number = cx.known(bound);
  const bool may_be_nan =
      number ? number.size() != 1 || std::isnan(number.to_doubles()[0]) : !is_integer(cx.fact(bound).elem);
  if (cx.fact(bound).rank().value_or(1) > cx.fact(cx.input(0)).rank().value_or(0)) bound = cx.reshape(bound, {});
  if (!may_be_nan) return cx.emit(pick, {x, bound});
  return cx.where(pick == Op::Max ? cx.less(x, bound) : cx.less(bound, x), bound, x);
}

// The bounds default to the largest numbers, and so clip an infinity. Before opset 11 they are attributes.
Value* clip(Lowering& cx, Value* x) {
  Value* low = cx.attribute("min") ? cx.like(x, cx.real("min")) : cx.input(1);
  Value* high = cx.attribute("max") ? cx.like(x, cx.real("max")) : cx.input(2);
  const ElemType type = cx.fact(x).elem;
  // Until opset 12 a runtime computes float16 in float, where an omitted bound lets an infinity pass.
  const bool is_half = type == ElemType::float16 && cx.schema().since >= 12;
  if (is_half || type == ElemType::float32 || type == ElemType::float64) {
    constexpr double kLargestHalf = 65504;
    const double largest = is_half ? kLargestHalf : type == ElemType::float32 ? FLT_MAX : DBL_MAX;
    low = low ? low : cx.like(x, -largest);
    high = high ? high : cx.like(x, largest);
  }
  return bounded(cx, Op::Min, bounded(cx, Op::Max, x, low), high);
}

Value* or_equal(Lowering& cx, Value* x) {
  const bool is_less = cx.subject().is(Op::LessOrEqual);
  Value* y = cx.input(1);
  if (is_integer(cx.fact(x).elem)) return cx.emit(Op::Not, {cx.emit(is_less ? Op::Greater : Op::Less, {x, y})});
  return cx.emit(Op::Or, {cx.emit(is_less ? Op::Less : Op::Greater, {x, y}), cx.equal(x, y)});
}

Value* cast_like(Lowering& cx, Value* x) {
  Attributes attributes = cx.subject().attributes();
  attributes.emplace_back("to", static_cast<int>(cx.type_of(cx.input(1))));
  return cx.emit(Op::Cast, {x}, std::move(attributes));
}

using Formula1 = Value* (*)(Lowering& cx, Value* x);

template <Formula1 kFormula>
void as_is(Lowering& cx) {
  cx.replace({kFormula(cx, cx.input(0))});
}

// For formulas that lose too much in half precision.
template <Formula1 kFormula>
void in_float(Lowering& cx) {
  Value* wide = cx.widened(cx.input(0));
  Value* result = kFormula(cx, wide);
  cx.replace({wide == cx.input(0) ? result : cx.as_type_of(result, cx.input(0))});
}

constexpr Expansion kElementwiseExpansions[] = {
    {Op::CastLike, as_is<cast_like>, ExpansionKind::function, 24},
    {Op::Celu, in_float<celu>},
    {Op::Clip, as_is<clip>},
    {Op::Elu, in_float<elu>},
    {Op::Expm1, in_float<exp_minus_one>, ExpansionKind::equivalent},
    {Op::GeGLU, in_float<geglu>},
    {Op::Gelu, in_float<gelu>},
    {Op::GreaterOrEqual, as_is<or_equal>},
    {Op::HardSigmoid, as_is<hard_sigmoid>},
    {Op::HardSwish, as_is<hard_swish>},
    {Op::LeakyRelu, as_is<leaky_relu>},
    {Op::LessOrEqual, as_is<or_equal>},
    {Op::Log1p, in_float<log_of_one_plus>, ExpansionKind::equivalent},
    {Op::Mish, in_float<mish>},
    {Op::PRelu, as_is<prelu>},
    {Op::Relu, as_is<relu>},
    {Op::Selu, in_float<selu>},
    {Op::Shrink, as_is<shrink>},
    {Op::Softplus, in_float<softplus>},
    {Op::Softsign, as_is<softsign>},
    {Op::SwiGLU, in_float<swiglu>},
    {Op::Swish, in_float<swish>},
    {Op::ThresholdedRelu, as_is<thresholded_relu>},
};

}  // namespace

// The quotient makes up for the rounding of 1 + x.
Value* log_of_one_plus(Lowering& cx, Value* x) {
  Value* sum = shifted(cx, x, 1);
  Value* logarithm = cx.emit(Op::Log, {sum});
  Value* corrected = cx.mul(logarithm, cx.div(x, shifted(cx, sum, -1)));
  return cx.where(cx.equal(sum, cx.like(x, 1)), x, cx.where(is_below(cx, x, 1), corrected, logarithm));
}

std::span<const Expansion> elementwise_expansions() { return kElementwiseExpansions; }

}  // namespace onnxc::core
