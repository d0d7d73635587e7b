// Reads elementwise arithmetic as a formula, so that a rule recognises it however an exporter grouped and ordered it.
#pragma once

#include <array>
#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// coefficient * factors[0] * factors[1]...
struct Product {
  double coefficient = 1;
  Values factors;
};
// Looks through `value`, and through operands that nothing else reads, while they are Mul or a Div by a scalar.
Product as_product(const Rewriter& rw, Value* value);

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;
// `value` as a polynomial in `x`, through Add, Sub, Mul, Neg, and Div and Pow by scalars.
std::optional<Cubic> as_cubic(const Rewriter& rw, const Value* value, const Value* x);
bool is_near(const std::optional<Cubic>& cubic, const Cubic& expected, ElemType type);

// The x of x ** 2 or x * x.
Value* squared_operand(const Rewriter& rw, const Value* value);
// The x of x + scalar, and that scalar.
std::optional<std::pair<Value*, double>> as_offset(const Rewriter& rw, const Value* value);

struct WrittenGelu {
  Value* x;
  bool by_tanh;  // The approximation, not the form with Erf.
};
// For the last multiplication or division of a Gelu that is written out.
std::optional<WrittenGelu> as_gelu(const Rewriter& rw, const Node& root);

// Whether `value` is the unscaled result of a normalization or Gelu that is written out, and the target fuses
// those only together with the multiplication that follows, which must then stay.
bool awaits_fused_scale(const Rewriter& rw, Value* value);

}  // namespace onnxc::core
