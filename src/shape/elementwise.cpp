// Shape rules for operators that work element by element.
#include "ops/traits.h"
#include "shape/elements.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Sets element i of the output to what `compute` gives. An unknown real element may be a fraction, so it spoils all.
template <class Compute>
void compute_elements(ShapeContext& cx, size_t count, const Compute& compute) {
  const ElemType type = cx.out().elem;
  Exprs results(count);
  size_t known = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Expr> result = compute(i);
    if (!result && !has_symbolic_elements(type)) return;
    known += result ? 1 : 0;
    results[i] = result ? *result : unknown_element(cx.algebra(), type);
  }
  if (known > 0 || count == 0) cx.set_elements(std::move(results));
}

void identity(ShapeContext& cx) { cx.out() = cx.in(0); }

void unary(ShapeContext& cx) {
  cx.copy_shape();
  const Exprs* elements = cx.elements(0);
  if (!elements) return;
  compute_elements(cx, elements->size(),
                   [&](size_t i) { return unary_element(cx.op(), (*elements)[i], cx.in(0).elem); });
}

void cast_to(ShapeContext& cx, ElemType to) {
  cx.set_type(to);
  cx.copy_shape();
  if (to == cx.in(0).elem && cx.in(0).is_tensor()) return identity(cx);
  const Exprs* elements = cx.elements(0);
  if (elements) compute_elements(cx, elements->size(), [&](size_t i) { return cast_element((*elements)[i], to); });
}

void cast(ShapeContext& cx) { cast_to(cx, cx.type_attribute("to")); }
void cast_like(ShapeContext& cx) { cast_to(cx, cx.in(1).elem); }

void bit_cast(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("to"));
  cx.copy_shape();
}

// Sets the output's shape and returns it.
const Shape* broadcast_inputs(ShapeContext& cx) {
  // Before opset 7 only the second operand was broadcast, and from an axis of its own.
  if (cx.opset() < 7) {
    cx.copy_shape();
    return nullptr;
  }
  const bool is_variadic = cx.op() == Op::Max || cx.op() == Op::Min || cx.op() == Op::Sum || cx.op() == Op::Mean;
  Shape result;
  for (int i = 0; i < cx.input_count(); ++i) {
    const Shape* shape = cx.shape(i);
    if (!shape) return nullptr;
    if (is_variadic && cx.opset() < 8 && i > 0 && proved_different(*shape, result))
      cx.fail(cat("the inputs of ", cx.node().op_type(), " differ in shape"), "it broadcasts only from opset 8 on");
    if (*shape != result) result = cx.broadcast_shapes(result, *shape);
  }
  return &cx.out().shape.emplace(std::move(result));
}

// A runtime may refuse to load a constant divisor of 0, so a body that computes one must count as failing.
void require_divisor(ShapeContext& cx) {
  const bool divides = (cx.op() == Op::Div || cx.op() == Op::Mod) && is_integer(cx.in(1).elem);
  const Exprs* divisors = divides && cx.node().graph().owner() ? cx.elements(1) : nullptr;
  if (divisors && std::ranges::count(*divisors, Expr(0)) > 0)
    cx.fail(cat(cx.node().op_type(), " divides integers by 0"));
}

void broadcasting(ShapeContext& cx) {
  require_divisor(cx);
  const Shape* shape = broadcast_inputs(cx);
  if (!shape || !cx.elements(0) || cx.op() == Op::Mean) return;
  std::vector<Exprs> operands;
  for (int i = 0; i < cx.input_count(); ++i) {
    std::optional<Exprs> elements = broadcast_elements(cx, i, *shape);
    if (!elements) return;
    operands.push_back(std::move(*elements));
  }
  const ElemType type = cx.in(0).elem;
  const bool fmod = cx.op() == Op::Mod && cx.flag("fmod");
  compute_elements(cx, operands[0].size(), [&](size_t i) {
    std::optional<Expr> result = operands[0][i];
    for (size_t k = 1; result && k < operands.size(); ++k) {
      const Expr next = operands[k][i];
      result = fmod ? truncated_remainder(*result, next, type) : binary_element(cx.op(), *result, next, type);
    }
    return result;
  });
}

void where(ShapeContext& cx) {
  const Shape* shape = broadcast_inputs(cx);
  if (!shape) return;
  const auto condition = broadcast_elements(cx, 0, *shape);
  const auto yes = broadcast_elements(cx, 1, *shape), no = broadcast_elements(cx, 2, *shape);
  if (!yes || !no) return;
  compute_elements(cx, yes->size(), [&](size_t i) -> std::optional<Expr> {
    const Expr a = (*yes)[i], b = (*no)[i];
    if (a == b || (condition && (*condition)[i] == 1)) return a;
    if (condition && (*condition)[i] == 0) return b;
    if (is_float(cx.out().elem)) return std::nullopt;
    return unknown_element(cx.algebra(), cx.out().elem, hull(bounds(a), bounds(b)));
  });
}

void clip(ShapeContext& cx) {
  cx.copy_shape();
  const Exprs* elements = cx.elements(0);
  const std::optional<Expr> low = cx.scalar(1), high = cx.scalar(2);
  if (!elements || cx.opset() < 11 || (cx.has(1) && !low) || (cx.has(2) && !high)) return;
  compute_elements(cx, elements->size(), [&](size_t i) {
    const Expr raised = low ? maximum((*elements)[i], *low) : (*elements)[i];
    return std::optional(high ? minimum(raised, *high) : raised);
  });
}

// The standard lets only the slope broadcast, but some runtimes let the data too. Where the two readings differ the
// size stays unknown, as ONNX's inference would refuse a model that declared the wider one.
void prelu(ShapeContext& cx) {
  if (!cx.shape(1)) return cx.copy_shape();
  if (!broadcast_inputs(cx)) return;
  const Shape& data = *cx.shape(0);
  Shape& result = *cx.out().shape;
  if (result.size() != data.size()) return cx.out().shape.reset();
  for (size_t axis = 0; axis < data.size(); ++axis) {
    if (data[axis] == 1 && result[axis] != 1) result[axis] = cx.unknown();
  }
}

void dropout(ShapeContext& cx) {
  cx.copy_shape();
  cx.copy_shape(0, 1);
}

void quantize(ShapeContext& cx) {
  cx.set_type(cx.has(2) ? cx.in(2).elem : cx.type_attribute("output_dtype", ElemType::uint8));
  cx.copy_shape();
}

void dequantize(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("output_dtype", cx.in(1).elem));
  cx.copy_shape();
}

void dynamic_quantize(ShapeContext& cx) {
  cx.copy_shape();
  cx.set_shape({}, 1);
  cx.set_shape({}, 2);
}

}  // namespace

void add_elementwise_shapes(ShapeRules& rules) {
  for (int number = 0; number < kOpCount; ++number) {
    const auto op = static_cast<Op>(number);
    if (is_unary_elementwise(op)) rules.add(op, same_shape);
    if (is_broadcasting(op)) rules.add(op, broadcasting);
  }
  rules.add({Op::Neg, Op::Abs, Op::Relu, Op::Sign, Op::Not, Op::Floor, Op::Ceil, Op::Round}, unary);
  rules.add({Op::IsInf, Op::IsNaN, Op::RegexFullMatch, Op::Expm1, Op::Log1p, Op::SwiGLU, Op::GeGLU}, same_shape);
  rules.add(Op::StringConcat, broadcasting);
  rules.add(Op::Identity, identity);
  rules.add(Op::Cast, cast);
  rules.add(Op::CastLike, cast_like);
  rules.add(Op::BitCast, bit_cast);
  rules.add(Op::Where, where);
  rules.add(Op::Clip, clip);
  rules.add(Op::PRelu, prelu);
  rules.add(Op::Dropout, dropout);
  rules.add(Op::QuantizeLinear, quantize);
  rules.add(Op::DequantizeLinear, dequantize);
  rules.add(Op::DynamicQuantizeLinear, dynamic_quantize);
  rules.add_microsoft({"QuantizeLinear"}, quantize);
  rules.add_microsoft({"DequantizeLinear"}, dequantize);
}

}  // namespace onnxc::core
