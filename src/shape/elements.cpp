// Elementwise arithmetic on formulas. Formulas are mathematical integers, so each result must be shown to fit its type.
#include "shape/elements.h"

#include <algorithm>

#include "shape/algebra.h"
#include "shape/lattice.h"

namespace onnxc::core {
namespace {

bool has_factors_below(Expr e, int64_t limit) {
  const auto small = [&](int64_t number) { return number > -limit && number < limit; };
  const Terms& terms = e.terms()->terms;
  return small(e.offset()) &&
         std::all_of(terms.begin(), terms.end(), [&](const Term& t) { return small(t.coefficient); });
}

std::optional<Expr> decided(bool is_true, bool is_false) {
  return is_true || is_false ? std::optional<Expr>(is_true ? 1 : 0) : std::nullopt;
}

std::optional<Expr> if_it_fits(std::optional<Expr> e, ElemType type) {
  return e && fits_type(*e, type) ? e : std::nullopt;
}

// A real product or quotient of 0 and a negative number is -0, which no formula stands for.
bool may_be_negative_zero(Expr a, Expr b) {
  return (!proved_different(a, 0) && bounds(b).low < 0) || (!proved_different(b, 0) && bounds(a).low < 0);
}

std::optional<Expr> small_power(Expr base, Expr exponent) {
  if (!exponent.is_constant() || exponent.offset() < 0 || exponent.offset() > 2) return std::nullopt;
  // Runtimes compute powers in double precision.
  const Expr power = product(Shape(exponent.offset(), base));
  return within(bounds(power), exact_range(ElemType::float64)) ? std::optional(power) : std::nullopt;
}

std::optional<Expr> arithmetic(Op op, Expr a, Expr b, ElemType type) {
  const bool real = is_float(type);
  if (real && (op == Op::Mul || op == Op::Div) && may_be_negative_zero(a, b)) return std::nullopt;
  switch (op) {
    case Op::Add:
    case Op::Sum:
      return a + b;
    case Op::Sub:
      return a - b;
    case Op::Mul:
      return a * b;
    case Op::Div:
      if (!real) return truncating_div(a, b);
      return proved_different(b, 0) ? exact_div(a, b) : std::nullopt;
    case Op::Mod:
      return real || b == 0 || a == INT64_MIN || b == INT64_MIN ? std::nullopt : std::optional(floor_mod(a, b));
    case Op::Pow:
      return real ? std::nullopt : small_power(a, b);
    default:
      return std::nullopt;
  }
}

}  // namespace

bool fits_type(Expr e, ElemType type) {
  const Interval range = bounds(e);
  // An infinite constant may be one that saturated.
  if (!is_infinite(range.low) && !is_infinite(range.high) && within(range, exact_range(type))) return true;
  // Data may be a hash or a seed, which is meant to wrap around.
  if (e.is_constant() || has_trait(e, kData)) return false;
  // A model that computes a size, such as 12 * batch * seq, is taken not to overflow the type that it chose for it.
  if (type == ElemType::int64) return has_factors_below(e, int64_t{1} << 32);
  return type == ElemType::int32 && has_factors_below(e, 1 << 16);
}

std::optional<Expr> unary_element(Op op, Expr a, ElemType type) {
  switch (op) {
    case Op::Neg:
      return is_float(type) && !proved_different(a, 0) ? std::nullopt : if_it_fits(-a, type);
    case Op::Abs:
      return if_it_fits(maximum(a, -a), type);
    case Op::Relu:
      return maximum(a, 0);
    case Op::Sign:
      return minimum(maximum(a, -1), 1);
    case Op::Not:
      return 1 - a;
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
      return a;
    default:
      return std::nullopt;
  }
}

std::optional<Expr> binary_element(Op op, Expr a, Expr b, ElemType type) {
  switch (op) {
    case Op::Min:
    case Op::And:
      return minimum(a, b);
    case Op::Max:
    case Op::Or:
      return maximum(a, b);
    case Op::Xor:
      return decided(proved_different(a, b), a == b);
    case Op::Equal:
      return decided(proved_equal(a, b), proved_different(a, b));
    case Op::Less:
      return decided(proved_less(a, b), proved_less_equal(b, a));
    case Op::LessOrEqual:
      return decided(proved_less_equal(a, b), proved_less(b, a));
    case Op::Greater:
      return binary_element(Op::Less, b, a, type);
    case Op::GreaterOrEqual:
      return binary_element(Op::LessOrEqual, b, a, type);
    default:
      return if_it_fits(arithmetic(op, a, b, type), type);
  }
}

std::optional<Expr> cast_element(Expr a, ElemType to) {
  if (to == ElemType::int64) return a;
  if (to != ElemType::boolean) return if_it_fits(a, to);
  return bounds(a).low >= 0 ? minimum(a, 1) : decided(proved_different(a, 0), false);
}

std::optional<Expr> truncated_remainder(Expr a, Expr b, ElemType type) {
  // Runtimes compute it in double precision.
  const bool exact = within(hull(bounds(a), bounds(b)), exact_range(ElemType::float64));
  if (!exact || (is_float(type) && (bounds(a).low < 0 || !proved_different(b, 0)))) return std::nullopt;
  const std::optional<Expr> quotient = truncating_div(a, b);
  return quotient ? if_it_fits(a - b * *quotient, type) : std::nullopt;
}

}  // namespace onnxc::core
