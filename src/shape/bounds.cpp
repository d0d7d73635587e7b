// The range of a formula, and the comparisons that ranges prove.
#include "shape/algebra.h"

namespace onnxc::core {
namespace {

// Splitting into cases doubles the work at each min or max, so only small formulas get it.
constexpr int kMaxRefinedSize = 32;

Interval quotient_bounds(Interval a, Interval b) {
  if (b.low < 0) return kUnbounded;
  b.low = std::max<int64_t>(b.low, 1);
  b.high = std::max(b.high, b.low);
  return {a.low == INT64_MIN ? a.low : floor_quotient(a.low, a.low < 0 ? b.low : b.high),
          a.high == INT64_MAX ? a.high : floor_quotient(a.high, a.high < 0 ? b.high : b.low)};
}

Interval lesser(Interval a, Interval b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Interval greater(Interval a, Interval b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }

Interval derived_bounds(const Atom& atom) {
  if (atom.kind == AtomKind::symbol) return kUnbounded;
  const Interval a = bounds(atom.operands[0]), b = bounds(atom.operands[1]);
  switch (atom.kind) {
    case AtomKind::floor_div:
      return quotient_bounds(a, b);
    case AtomKind::min:
      return lesser(a, b);
    case AtomKind::max:
      return greater(a, b);
    case AtomKind::nonzero_or:
      return hull({a.low == 0 ? 1 : a.low, a.high}, b);
    default: {
      Interval all = a;
      for (const Expr operand : atom.operands) all = hull(all, bounds(operand));
      return all;
    }
  }
}

Interval term_bounds(const Algebra& algebra, const Term& term) {
  Interval result = exactly(term.coefficient);
  for (const uint32_t id : term.atoms) {
    if (id != 0) result = result * bounds(algebra.atom(id));
  }
  return result;
}

// Interval arithmetic takes terms to be independent, so it cannot see that n - min(n, 3) or n - 2*(n//2) is never
// negative. Opening the newest such atom lets the common parts cancel.
Interval refined_bounds(const Polynomial& polynomial) {
  const Terms& terms = polynomial.terms;
  if (terms.size() < 2 || polynomial.size > kMaxRefinedSize) return kUnbounded;
  for (size_t i = terms.size(); i-- > 0;) {
    const Atom& atom = polynomial.algebra->atom(terms[i].atoms[0]);
    const int64_t factor = terms[i].coefficient;
    if (terms[i].atoms[1] != 0 || factor == INT64_MIN) continue;
    if (atom.kind == AtomKind::min || atom.kind == AtomKind::max) {
      const Expr rest = without_term({&polynomial, 0}, i);
      const Interval a = bounds(rest + factor * atom.operands[0]), b = bounds(rest + factor * atom.operands[1]);
      return (atom.kind == AtomKind::min) == (factor > 0) ? lesser(a, b) : greater(a, b);
    }
    if (atom.kind == AtomKind::floor_div && atom.operands[1].is_constant()) {
      const int64_t divisor = atom.operands[1].offset();
      const Expr scaled = without_term({&polynomial, 0}, i) * divisor + factor * atom.operands[0];
      return solve_scaled(bounds(scaled) + exactly(-factor) * Interval{0, divisor - 1}, divisor);
    }
  }
  return kUnbounded;
}

// Nor can it see that 2*n*n - n is never negative, as it can for n*(2*n - 1).
Interval factored_bounds(const Polynomial& polynomial) {
  if (polynomial.terms.size() < 2 || polynomial.size > kMaxRefinedSize) return kUnbounded;
  for (const uint32_t id : polynomial.terms[0].atoms) {
    const auto holds_it = [&](const Term& term) { return std::ranges::count(term.atoms, id) > 0; };
    if (id == 0 || !std::ranges::all_of(polynomial.terms, holds_it)) continue;
    const Expr factor = polynomial.algebra->expr_of(polynomial.algebra->atom(id));
    if (const std::optional<Expr> rest = exact_div({&polynomial, 0}, factor)) return bounds(factor) * bounds(*rest);
  }
  return kUnbounded;
}

Interval polynomial_bounds(const Polynomial& polynomial) {
  const Algebra& algebra = *polynomial.algebra;
  if (polynomial.bounds_epoch == algebra.epoch()) return polynomial.cached_bounds;
  Interval sum = exactly(0);
  for (const Term& term : polynomial.terms) sum = sum + term_bounds(algebra, term);
  polynomial.cached_bounds = overlap(sum, polynomial.learned);
  polynomial.bounds_epoch = algebra.epoch();
  polynomial.cached_bounds = overlap(polynomial.cached_bounds, refined_bounds(polynomial));
  polynomial.cached_bounds = overlap(polynomial.cached_bounds, factored_bounds(polynomial));
  return polynomial.cached_bounds;
}

// Whether b - a >= gap.
bool proved_apart(Expr a, Expr b, int64_t gap) {
  if (a.terms() == b.terms()) return gap == 0 ? a.offset() <= b.offset() : a.offset() < b.offset();
  const int64_t high = bounds(a).high, low = bounds(b).low;
  if (gap == 0 ? high <= low : high < low) return true;
  return !a.is_constant() && !b.is_constant() && bounds(b - a).low >= gap;
}

}  // namespace

Interval bounds(const Atom& atom) { return overlap(atom.learned, derived_bounds(atom)); }

Interval bounds(Expr e) {
  if (e.is_constant()) return exactly(e.offset());
  const Interval range = polynomial_bounds(*e.terms());
  return e.offset() == 0 ? range : range + exactly(e.offset());
}

bool proved_less_equal(Expr a, Expr b) { return proved_apart(a, b, 0); }
bool proved_less(Expr a, Expr b) { return proved_apart(a, b, 1); }
bool proved_different(Expr a, Expr b) { return proved_less(a, b) || proved_less(b, a); }
bool proved_equal(Expr a, Expr b) { return a == b || (proved_less_equal(a, b) && proved_less_equal(b, a)); }

}  // namespace onnxc::core
