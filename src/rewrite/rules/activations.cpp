// Activation functions that were written out, back into their standard operators.
#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/slow_kernels.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// coefficient * x * gate: the form of HardSwish, Swish and Mish.
struct Gated {
  double coefficient;
  Value *x, *gate;
};

// Both readings of a product of two factors.
std::vector<Gated> as_gated(const Rewriter& rw, const Node& root) {
  if (!is_common_float(rw.type(root.output()))) return {};
  const auto [coefficient, factors] = as_product(rw, root.output());
  if (factors.size() != 2) return {};
  return {{coefficient, factors[0], factors[1]}, {coefficient, factors[1], factors[0]}};
}

// 0.5 x (1 + Erf(x / sqrt 2)) and 0.5 x (1 + Tanh(sqrt(2 / pi) (x + 0.044715 x^3))) -> Gelu
// Sound: the operator's two definitions.
bool fuse_gelu(Rewriter& rw, Node& root) {
  const std::optional<WrittenGelu> gelu = as_gelu(rw, root);
  if (!gelu) return false;
  if (!rw.can_use(Op::Gelu)) return rw.decline("Gelu needs opset 20 and a target that runs it");
  if (!tolerates_rounding(rw, root)) return false;
  return rw.replace(root,
                    rw.emit(Op::Gelu, {gelu->x}, gelu->by_tanh ? Attributes{{"approximate", "tanh"}} : Attributes()));
}

// the same -> Gelu or FastGelu of com.microsoft, in an opset that has no Gelu
// Sound: those operators' definitions.
bool fuse_contrib_gelu(Rewriter& rw, Node& root) {
  const std::optional<WrittenGelu> gelu =
      rw.type(root.output()) == ElemType::float32 ? as_gelu(rw, root) : std::nullopt;
  if (!gelu) return false;
  const OpName name{"com.microsoft", gelu->by_tanh ? "FastGelu" : "Gelu"};
  return runs(rw.target().support(name, 1, ElemType::float32)) && rw.chooses(name.name, Gain::likely) &&
         tolerates_rounding(rw, root) && rw.replace(root, rw.emit_foreign(name, {gelu->x}));
}

Value* emit_hard_sigmoid(Rewriter& rw, Value* x, double alpha, double beta) {
  return rw.emit(Op::HardSigmoid, {x}, {{"alpha", static_cast<float>(alpha)}, {"beta", static_cast<float>(beta)}});
}

// The top of a Clip that starts at 0.
std::optional<double> top_of_ramp(const Node* clip) {
  const std::optional<ClipBounds> bounds = clip ? op::Clip(*clip).bounds() : std::nullopt;
  return bounds && bounds->low == 0 && bounds->high > 0 && std::isfinite(bounds->high) ? std::optional(bounds->high)
                                                                                       : std::nullopt;
}

// The value under up to two steps of scalar arithmetic that nothing else reads.
Value* under_scalar_steps(const Rewriter& rw, Value* value) {
  for (int steps = 0; steps < 2; ++steps) {
    const Node* node = rw.sole_producer(value);
    if (!node || !(node->is(Op::Add) || node->is(Op::Sub) || node->is(Op::Mul) || node->is(Op::Div))) break;
    const std::optional<ConstantOperand> operands = constant_operand(*node);
    if (!operands || !scalar_beside(rw, operands->constant, operands->variable)) break;
    value = operands->variable;
  }
  return value;
}

// Clip(a x + b, 0, h) / h -> HardSigmoid(x), also as a factor of a product
// Sound: HardSigmoid is Clip(alpha x + beta, 0, 1), and dividing by h > 0 scales the bounds alike.
bool fuse_hard_sigmoid(Rewriter& rw, Node& root) {
  const ElemType type = rw.type(root.output());
  if (!is_common_float(type)) return false;
  const auto [coefficient, factors] = as_product(rw, root.output());
  for (size_t i = 0; i < factors.size() && factors.size() <= 2; ++i) {
    const Node* clip = root.is(Op::Clip) ? &root : rw.sole_producer(factors[i], Op::Clip);
    const std::optional<double> top = top_of_ramp(clip);
    if (!top || !is_near(coefficient * *top, 1, type)) continue;
    Value* x = under_scalar_steps(rw, clip->input(0));
    const std::optional<Cubic> line = as_cubic(rw, clip->input(0), x);
    if (!line || (x == clip->input(0) && *top == 1)) continue;
    const double alpha = (*line)[1] / *top, beta = (*line)[0] / *top;
    if (alpha == 0 || !fits_float(alpha, type) || !fits_float(beta, type)) continue;
    if (const auto obstacle = obstacle_to_distributing(beta, 1, type); !obstacle.empty()) return rw.decline(obstacle);
    // An offset such as a date's is subtracted exactly. That of a 16-bit pixel is the largest taken for ordinary.
    if (std::abs(beta / alpha) > 0x1p16) return rw.decline("large terms would cancel");
    if (rw.target().prefers("written-hard-swish") && factors.size() == 2 && !rw.can_use(Op::HardSwish))
      return rw.decline("the target recognises HardSwish in this form, but not as a product with HardSigmoid");
    if (!tolerates_rounding(rw, root, Arithmetic::plain)) return false;
    Value* ramp = emit_hard_sigmoid(rw, x, alpha, beta);
    return rw.replace(root, factors.size() == 1 ? ramp : rw.emit(Op::Mul, {factors[1 - i], ramp}));
  }
  return false;
}

// x * HardSigmoid(x, 1/6, 1/2) -> HardSwish
// Sound: the operator's definition.
bool fuse_hard_swish(Rewriter& rw, Node& mul) {
  const ElemType type = rw.type(mul.output());
  for (const auto& [coefficient, x, gate] : as_gated(rw, mul)) {
    const Node* ramp = rw.sole_producer(gate, Op::HardSigmoid);
    if (coefficient != 1 || !ramp || ramp->input(0) != x) continue;
    if (!is_near(float_attribute(*ramp, "alpha"), 1.0 / 6, type) || !is_near(float_attribute(*ramp, "beta"), 0.5, type))
      continue;
    if (!rw.can_use(Op::HardSwish)) return rw.decline("HardSwish needs opset 14 and a target that runs it");
    if (!tolerates_rounding(rw, mul)) return false;
    return rw.replace(mul, rw.emit(Op::HardSwish, {x}));
  }
  return false;
}

// x * Sigmoid(alpha x) -> Swish
// Sound: the operator's definition.
bool fuse_swish(Rewriter& rw, Node& mul) {
  for (const auto& [coefficient, x, gate] : as_gated(rw, mul)) {
    const Node* sigmoid = coefficient == 1 ? rw.sole_producer(gate, Op::Sigmoid) : nullptr;
    const std::optional<Cubic> line = sigmoid ? as_cubic(rw, sigmoid->input(0), x) : std::nullopt;
    if (!line || *line != Cubic{0, (*line)[1], 0, 0} || !fits_float((*line)[1], rw.type(x))) continue;
    if (!rw.can_use(Op::Swish)) return rw.decline("Swish needs opset 24 and a target that runs it");
    if (!tolerates_rounding(rw, mul)) return false;
    return rw.replace(mul, rw.emit(Op::Swish, {x}, {{"alpha", static_cast<float>((*line)[1])}}));
  }
  return false;
}

// x * Tanh(Softplus(x)) -> Mish
// Sound: the operator's definition.
bool fuse_mish(Rewriter& rw, Node& mul) {
  for (const auto& [coefficient, x, gate] : as_gated(rw, mul)) {
    const Node* tanh = coefficient == 1 ? rw.sole_producer(gate, Op::Tanh) : nullptr;
    const Node* softplus = tanh ? rw.producer(tanh->input(0), Op::Softplus) : nullptr;
    if (!softplus || softplus->input(0) != x) continue;
    if (!rw.can_use(Op::Mish)) return rw.decline("Mish needs opset 18 and a target that runs it");
    if (!tolerates_rounding(rw, mul)) return false;
    return rw.replace(mul, rw.emit(Op::Mish, {x}));
  }
  return false;
}

// The constant of x * constant, if it does not widen x.
Tensor slope_of(const Rewriter& rw, const Value* value, const Value* x) {
  const Node* mul = rw.sole_producer(value, Op::Mul);
  const std::optional<ConstantOperand> operands = mul ? constant_operand(*mul) : std::nullopt;
  return operands && operands->variable == x && broadcasts_into(rw, operands->constant, x)
             ? operands->constant->constant()
             : Tensor();
}

// Whether `value` is Min(x, 0), as +1, or Relu(-x), as -1.
std::optional<double> sign_of_negative_part(const Rewriter& rw, const Value* value, const Value* x) {
  if (const Node* relu = rw.sole_producer(value, Op::Relu)) {
    return as_cubic(rw, relu->input(0), x) == Cubic{0, -1, 0, 0} ? std::optional(-1.0) : std::nullopt;
  }
  const Node* min = rw.sole_producer(value, Op::Min);
  const std::optional<ConstantOperand> operands = min ? constant_operand(*min) : std::nullopt;
  return operands && operands->variable == x && scalar_beside(rw, operands->constant, x) == 0.0 ? std::optional(1.0)
                                                                                                : std::nullopt;
}

struct Leak {
  Value* x = nullptr;
  Tensor slope;
};

// Where(x > 0, x, slope x), in any direction.
Leak leak_by_where(const Rewriter& rw, const Node& where) {
  const Node* test = rw.producer(where.input(0));
  const bool above = test && (test->is(Op::Greater) || test->is(Op::GreaterOrEqual));
  if (!above && !(test && (test->is(Op::Less) || test->is(Op::LessOrEqual)))) return {};
  const bool zero_first = scalar_beside(rw, test->input(0), test->input(1)) == 0.0;
  Value* x = test->input(zero_first ? 1 : 0);
  const int kept = above != zero_first ? 1 : 2;
  if (where.input(kept) != x || (!zero_first && scalar_beside(rw, test->input(1), x) != 0.0)) return {};
  return {x, slope_of(rw, where.input(3 - kept), x)};
}

// Max(x, slope x) with 0 < slope < 1.
Leak leak_by_max(const Rewriter& rw, const Node& max) {
  if (max.input_count() != 2) return {};
  for (const auto& [x, scaled] : both_orders(max)) {
    const Tensor slope = slope_of(rw, scaled, x);
    const double number = slope && slope.size() == 1 ? slope.to_doubles().front() : 0;
    if (number > 0 && number < 1) return {x, slope};
  }
  return {};
}

// Relu(x) + slope Min(x, 0), or Relu(x) - slope Relu(-x) as Keras writes it.
Leak leak_by_parts(const Rewriter& rw, const Node& sum) {
  for (const auto& [positive, negative] : both_orders(sum)) {
    const Node* relu = rw.sole_producer(positive, Op::Relu);
    const Node* mul = relu ? rw.sole_producer(negative, Op::Mul) : nullptr;
    const std::optional<ConstantOperand> operands = mul ? constant_operand(*mul) : std::nullopt;
    const auto sign = operands ? sign_of_negative_part(rw, operands->variable, relu->input(0)) : std::nullopt;
    if (sign && broadcasts_into(rw, operands->constant, relu->input(0))) {
      const Tensor factor = operands->constant->constant();
      return {relu->input(0),
              combined(Op::Mul, factor, Tensor::scalar(factor.type(), sum.is(Op::Sub) ? -*sign : *sign))};
    }
    if (sum.is(Op::Sub)) break;
  }
  return {};
}

// x where it is positive, else slope x -> LeakyRelu, or PRelu for a slope per channel
// Sound: the operators' definition. An infinite slope would make the written form NaN, so it is left.
bool fuse_leaky_relu(Rewriter& rw, Node& root) {
  if (!is_common_float(rw.type(root.output()))) return false;
  const auto [x, slope] = root.is(Op::Where) ? leak_by_where(rw, root)
                          : root.is(Op::Max) ? leak_by_max(rw, root)
                                             : leak_by_parts(rw, root);
  const std::vector<double> slopes = slope ? slope.to_doubles() : std::vector<double>();
  if (slopes.empty() || !std::all_of(slopes.begin(), slopes.end(), [](double s) { return std::isfinite(s); }))
    return false;
  if (slopes.size() > 1 && !root.is(Op::Where) &&
      (rw.target().avoids("PRelu") || is_prelu_wanted_expanded(rw, x, slope))) {
    // In wide layers, runtimes that recognise the written form gain more from it than the others do from fewer nodes.
    constexpr size_t kWideLayer = 16;
    Value* maximum = slopes.size() < kWideLayer ? prelu_as_maximum(rw, x, slope) : nullptr;
    return maximum ? rw.replace(root, maximum) : rw.decline("the target's PRelu is slower than this form");
  }
  if (slopes.size() > 1) return rw.replace(root, rw.emit(Op::PRelu, {x, rw.constant(slope)}));
  return rw.replace(root, rw.emit(Op::LeakyRelu, {x}, {{"alpha", static_cast<float>(slopes.front())}}));
}

struct Clamp {
  Value* x;
  ClipBounds bounds;
};

// A missing bound of Clip is the largest finite number, not infinity, so a bound that is written as infinite is left.
std::optional<Clamp> as_clamp(const Rewriter& rw, const Node& node) {
  if (node.is(Op::Relu)) return Clamp{node.input(0), {0, INFINITY}};
  if (node.is(Op::Clip)) {
    const std::optional<ClipBounds> bounds = op::Clip(node).bounds();
    const bool low_given = node.input(1) || node.attribute("min"), high_given = node.input(2) || node.attribute("max");
    if (!bounds || std::isfinite(bounds->low) != low_given || std::isfinite(bounds->high) != high_given)
      return std::nullopt;
    return bounds->low <= bounds->high ? std::optional(Clamp{node.input(0), *bounds}) : std::nullopt;
  }
  const auto operands = node.is(Op::Min) || node.is(Op::Max) ? constant_operand(node) : std::nullopt;
  const auto bound = operands ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
  if (!bound || !std::isfinite(*bound)) return std::nullopt;
  return Clamp{operands->variable, node.is(Op::Max) ? ClipBounds{*bound, INFINITY} : ClipBounds{-INFINITY, *bound}};
}

// chains of Relu, Clip, and Min and Max with a scalar -> one Clip; Max(x, 0) -> Relu
// Sound: clamping twice is clamping to the first range as the second clamps it. All of them pass NaN on.
bool fuse_clips(Rewriter& rw, Node& outer) {
  const ElemType type = rw.type(outer.output());
  // Bounds are held as doubles.
  const bool is_exact_integer = is_integer(type) && bit_width(type) <= 32 && rw.can_use(Op::Clip, type);
  const std::optional<Clamp> second =
      is_computable_float(type) || is_exact_integer ? as_clamp(rw, outer) : std::nullopt;
  if (!second) return false;
  const Node* inner = rw.sole_producer(second->x);
  const std::optional<Clamp> first = inner ? as_clamp(rw, *inner) : std::nullopt;
  if (!first)
    return !is_exact_integer && outer.is(Op::Max) && second->bounds.low == 0 &&
           rw.replace(outer, rw.emit(Op::Relu, {second->x}));
  const auto clamped = [&](double bound) { return std::clamp(bound, second->bounds.low, second->bounds.high); };
  const ClipBounds both{clamped(first->bounds.low), clamped(first->bounds.high)};
  const bool one_sided = std::isinf(both.low) || std::isinf(both.high);
  if (one_sided && !inner->is(Op::Clip) && !outer.is(Op::Clip)) return false;
  if (type == ElemType::float64 && rw.opset() < 12) return false;
  return rw.replace(outer, rw.clip(first->x, type, both));
}

}  // namespace

Rules rules_for_activations() {
  return {
      {"fuse-gelu",
       "Recognises Gelu, in its exact and its tanh form",
       Exactness::rounding,
       {Op::Mul, Op::Div},
       fuse_gelu,
       Stage::simplify,
       {Op::Erf, Op::Tanh}},
      {"fuse-contrib-gelu",
       "Recognises Gelu as an operator of com.microsoft, for a target that has it",
       Exactness::rounding,
       {Op::Mul, Op::Div},
       fuse_contrib_gelu,
       Stage::finish,
       {Op::Erf, Op::Tanh}},
      {"fuse-hard-sigmoid",
       "Recognises HardSigmoid",
       Exactness::rounding,
       {Op::Mul, Op::Div, Op::Clip},
       fuse_hard_sigmoid,
       Stage::simplify,
       {Op::Clip}},
      {"fuse-hard-swish",
       "Recognises HardSwish",
       Exactness::rounding,
       {Op::Mul},
       fuse_hard_swish,
       Stage::simplify,
       {Op::HardSigmoid}},
      {"fuse-swish", "Recognises Swish", Exactness::rounding, {Op::Mul}, fuse_swish, Stage::simplify, {Op::Sigmoid}},
      {"fuse-mish", "Recognises Mish", Exactness::rounding, {Op::Mul}, fuse_mish, Stage::simplify, {Op::Softplus}},
      {"fuse-leaky-relu",
       "Recognises LeakyRelu and PRelu",
       Exactness::rounding,
       {Op::Where, Op::Max, Op::Add, Op::Sub},
       fuse_leaky_relu},
      {"fuse-clips",
       "Merges Relu, Clip, Min and Max into one Clip",
       Exactness::rounding,
       {Op::Relu, Op::Clip, Op::Min, Op::Max},
       fuse_clips},
  };
}

}  // namespace onnxc::core
