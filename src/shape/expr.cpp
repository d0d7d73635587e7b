// Arithmetic on formulas: each operation gives its result in normal form.
#include "shape/expr.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "shape/algebra.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxTerms = 64;

// With the constant as a term of its own, first.
Terms all_terms(Expr e) {
  Terms terms;
  terms.reserve(e.is_constant() ? 1 : e.terms()->terms.size() + 1);
  if (e.offset() != 0) terms.push_back({{}, e.offset()});
  if (!e.is_constant()) terms.insert(terms.end(), e.terms()->terms.begin(), e.terms()->terms.end());
  return terms;
}

auto atoms_end(const Monomial& atoms) { return std::find(atoms.begin(), atoms.end(), 0U); }
size_t degree(const Monomial& atoms) { return atoms_end(atoms) - atoms.begin(); }

std::optional<Term> term_product(const Term& a, const Term& b) {
  Term result{{}, a.coefficient};
  if (degree(a.atoms) + degree(b.atoms) > result.atoms.size()) return std::nullopt;
  if (!multiply_by(result.coefficient, b.coefficient)) return std::nullopt;
  std::merge(a.atoms.begin(), atoms_end(a.atoms), b.atoms.begin(), atoms_end(b.atoms), result.atoms.begin(),
             std::greater());
  return result;
}

std::optional<Term> term_quotient(const Term& a, const Term& b) {
  if (a.coefficient == INT64_MIN || a.coefficient % b.coefficient != 0) return std::nullopt;
  Term result{{}, a.coefficient / b.coefficient};
  std::set_difference(a.atoms.begin(), atoms_end(a.atoms), b.atoms.begin(), atoms_end(b.atoms), result.atoms.begin(),
                      std::greater());
  if (degree(result.atoms) + degree(b.atoms) != degree(a.atoms)) return std::nullopt;
  return result;
}

// The largest term that divides both.
Term common_factor(Expr a, Expr b) {
  Terms terms = all_terms(a);
  for (const Term& term : all_terms(b)) terms.push_back(term);
  Term common{terms[0].atoms, 0};
  for (const Term& term : terms) {
    if (term.coefficient == INT64_MIN) return {{}, 1};
    Term next{{}, std::gcd(common.coefficient, term.coefficient)};
    std::set_intersection(common.atoms.cbegin(), atoms_end(common.atoms), term.atoms.begin(), atoms_end(term.atoms),
                          next.atoms.begin(), std::greater());
    common = next;
  }
  return common;
}

// `a` has coefficients and a constant in [0, divisor).
Expr reduced_floor_div(Expr a, int64_t divisor) {
  if (a.is_constant()) return 0;
  const Interval range = bounds(a);
  if (!is_infinite(range.low) && !is_infinite(range.high) &&
      floor_quotient(range.low, divisor) == floor_quotient(range.high, divisor)) {
    return floor_quotient(range.low, divisor);
  }
  Algebra& algebra = algebra_of(a);
  const Terms& terms = a.terms()->terms;
  int64_t common = divisor;
  for (const Term& term : terms) common = std::gcd(common, term.coefficient);
  if (common > 1) {
    Terms smaller = terms;
    for (Term& term : smaller) term.coefficient /= common;
    return floor_div(algebra.make_sum(std::move(smaller), a.offset() / common), divisor / common);
  }
  const Atom& last = algebra.atom(terms.back().atoms[0]);
  if (terms.back().coefficient == 1 && terms.back().atoms[1] == 0) {
    const Expr rest = without_term(a, terms.size() - 1);
    int64_t both = divisor;
    // (x//m + r)//k is (x + m*r)//(m*k), which keeps a chain of strided convolutions one division.
    if (last.kind == AtomKind::floor_div && last.operands[1].is_constant() &&
        multiply_by(both, last.operands[1].offset())) {
      return floor_div(last.operands[0] + last.operands[1] * rest, both);
    }
    if (rest.is_constant() && (last.kind == AtomKind::min || last.kind == AtomKind::max)) {
      return apply_kind(last.kind,
                        {floor_div(last.operands[0] + rest, divisor), floor_div(last.operands[1] + rest, divisor)});
    }
  }
  return algebra.make_atom(AtomKind::floor_div, {a, divisor});
}

Expr floor_div_by_constant(Expr a, int64_t divisor) {
  if (a.is_constant()) return floor_quotient(a.offset(), divisor);
  Terms whole = all_terms(a), rest = whole;
  for (Term& term : whole) term.coefficient = floor_quotient(term.coefficient, divisor);
  for (Term& term : rest) term.coefficient = floor_remainder(term.coefficient, divisor);
  Algebra& algebra = algebra_of(a);
  return algebra.make_sum(std::move(whole), 0) + reduced_floor_div(algebra.make_sum(std::move(rest), 0), divisor);
}

// Older formulas first, constants last.
bool comes_first(Expr a, Expr b) {
  const auto key = [](Expr e) { return std::pair(e.is_constant() ? UINT32_MAX : e.terms()->id, e.offset()); };
  return key(a) < key(b);
}

Expr extreme(AtomKind kind, Expr a, Expr b) {
  const auto wins = [&](Expr x, Expr y) {
    return kind == AtomKind::min ? proved_less_equal(x, y) : proved_less_equal(y, x);
  };
  if (comes_first(b, a)) std::swap(a, b);
  if (wins(b, a)) return b;
  if (wins(a, b)) return a;
  for (const auto& [nested, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Atom* atom = as_atom({nested.terms(), 0}, kind);
    for (int i = 0; atom && i < 2; ++i) {
      if (wins(other, atom->operands[i] + nested.offset())) {
        return extreme(kind, atom->operands[1 - i] + nested.offset(), other);
      }
    }
  }
  // The first operand's constant moves out, so that min(n + 1, 4) and min(n, 3) + 1 are one formula.
  int64_t shifted = -1;
  if (!multiply_by(shifted, a.offset()) || !add_to(shifted, b.offset())) return algebra_of(a).make_atom(kind, {a, b});
  return algebra_of(a).make_atom(kind, {{a.terms(), 0}, {b.terms(), shifted}}) + a.offset();
}

// Adds what must hold of atoms if e == value.
void solve(Expr e, int64_t value, Assignments& found) {
  if (e.is_constant() || e.terms()->terms.size() != 1) return;
  const Term& term = e.terms()->terms[0];
  const std::optional<int64_t> scaled = (Expr(value) - e.offset()).constant();
  if (!scaled || is_infinite(*scaled) || *scaled % term.coefficient != 0) return;
  value = *scaled / term.coefficient;
  for (const uint32_t id : term.atoms) {
    if (id != 0 && term.atoms[1] != 0 && (value != 1 || bounds(algebra_of(e).atom(id)).low < 0)) return;
  }
  for (const uint32_t id : term.atoms) {
    if (id == 0) break;
    const Atom& atom = algebra_of(e).atom(id);
    found.emplace_back(&atom, value);
    if (atom.kind == AtomKind::broadcast) {
      for (size_t i = 0; value == 1 && i < atom.operands.size(); ++i) solve(atom.operands[i], 1, found);
    } else if (atom.kind != AtomKind::symbol && atom.kind != AtomKind::floor_div) {
      // The result is one of the two operands.
      for (int i = 0; i < 2; ++i) {
        if (proved_different(atom.operands[1 - i], value)) solve(atom.operands[i], value, found);
      }
    }
  }
}

// Whether b == value whenever a == value.
bool implies_same(Expr a, Expr b, int64_t value) {
  if (proved_different(a, value)) return true;
  Assignments found;
  solve(a, value, found);
  return !found.empty() && substitute(b, found) == value;
}

void add_broadcast_operands(Expr e, Exprs& operands) {
  const Atom* atom = as_atom(e, AtomKind::broadcast);
  if (!atom) return operands.push_back(e);
  operands.insert(operands.end(), atom->operands.begin(), atom->operands.end());
}

// Where constants overflow there is no algebra at hand to make a symbol.
Expr overflowed(Expr a, Expr b) {
  if (!a.is_constant() || !b.is_constant()) return algebra_of(a, b).too_large();
  return a.offset() < 0 ? INT64_MIN : INT64_MAX;
}

}  // namespace

Expr operator+(Expr a, Expr b) {
  int64_t offset = a.offset();
  if (!add_to(offset, b.offset())) return overflowed(a, b);
  if (a.is_constant() || b.is_constant()) return {a.is_constant() ? b.terms() : a.terms(), offset};
  Terms terms = a.terms()->terms;
  terms.insert(terms.end(), b.terms()->terms.begin(), b.terms()->terms.end());
  return algebra_of(a).make_sum(std::move(terms), offset);
}

Expr operator*(Expr a, Expr b) {
  if (a.is_constant() && b.is_constant()) {
    int64_t result = a.offset();
    return multiply_by(result, b.offset()) ? result : (a.offset() < 0) == (b.offset() < 0) ? INT64_MAX : INT64_MIN;
  }
  if (a == 1 || b == 0) return b;
  if (b == 1 || a == 0) return a;
  const Terms left = all_terms(a), right = all_terms(b);
  if (left.size() * right.size() > kMaxTerms) return algebra_of(a, b).new_symbol(bounds(a) * bounds(b));
  Terms terms;
  for (const Term& x : left) {
    for (const Term& y : right) {
      const std::optional<Term> term = term_product(x, y);
      if (!term) return algebra_of(a, b).new_symbol(bounds(a) * bounds(b));
      terms.push_back(*term);
    }
  }
  return algebra_of(a, b).make_sum(std::move(terms), 0);
}

Expr operator-(Expr a) { return a * -1; }

Expr operator-(Expr a, Expr b) {
  if (b == INT64_MIN) return a + INT64_MAX + 1;
  return a.terms() == b.terms() && !a.is_constant() ? Expr(a.offset()) - b.offset() : a + -b;
}

Expr floor_div(Expr a, Expr b) {
  if (b == 1 || a == 0) return a;
  if (b == INT64_MIN || b == 0) return a.is_constant() ? Expr(a == b ? 1 : a.offset() > 0 ? -1 : 0) : overflowed(a, b);
  if (b.is_constant()) return b.offset() > 0 ? floor_div_by_constant(a, b.offset()) : floor_div(-a, -b);
  if (const std::optional<Expr> quotient = exact_div(a, b)) return *quotient;
  Algebra& algebra = algebra_of(b);
  const Expr common = algebra.make_sum({common_factor(a, b)}, 0);
  if (common != 1) {
    const std::optional<Expr> top = exact_div(a, common), bottom = exact_div(b, common);
    if (top && bottom) return floor_div(*top, *bottom);
  }
  return algebra.make_atom(AtomKind::floor_div, {a, b});
}

Expr ceil_div(Expr a, Expr b) {
  if (a.is_constant() && b.is_constant() && b.offset() > 0) return ceil_quotient(a.offset(), b.offset());
  return b.is_constant() && b.offset() > 0 ? floor_div(a + (b - 1), b) : -floor_div(-a, b);
}

Expr floor_mod(Expr a, Expr b) {
  if (a.is_constant() && b.is_constant() && b.offset() > 0) return floor_remainder(a.offset(), b.offset());
  return a - b * floor_div(a, b);
}

Expr minimum(Expr a, Expr b) { return extreme(AtomKind::min, a, b); }
Expr maximum(Expr a, Expr b) { return extreme(AtomKind::max, a, b); }

bool broadcast_forces_equal(Expr a, Expr b) { return implies_same(a, b, 1) && implies_same(b, a, 1); }

Expr broadcast(Expr a, Expr b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  if (b.terms()->size < a.terms()->size || (b.terms()->size == a.terms()->size && comes_first(b, a))) std::swap(a, b);
  // The result differs from an operand only where that one is 1 and the other is not.
  if (implies_same(a, b, 1)) return a;
  if (implies_same(b, a, 1)) return b;
  Exprs operands;
  add_broadcast_operands(a, operands);
  add_broadcast_operands(b, operands);
  std::sort(operands.begin(), operands.end(), comes_first);
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
  return algebra_of(a).make_atom(AtomKind::broadcast, std::move(operands));
}

Expr nonzero_or(Expr a, Expr b) {
  if (a == 0) return b;
  if (a == b || b == 0 || proved_different(a, 0) || exact_div(b, a) || implies_same(a, b, 0)) return a;
  if (b == 1 && bounds(a).low >= 0) return maximum(a, 1);
  // (x or y) or y, and x or (x or y).
  const Atom* nested = as_atom(b, AtomKind::nonzero_or);
  if (nested && nested->operands[0] == a) return b;
  nested = as_atom(a, AtomKind::nonzero_or);
  if (nested && nested->operands[1] == b) return a;
  return algebra_of(a).make_atom(AtomKind::nonzero_or, {a, b});
}

Expr apply_kind(AtomKind kind, const Exprs& operands) {
  if (kind == AtomKind::floor_div) return floor_div(operands[0], operands[1]);
  if (kind == AtomKind::nonzero_or) return nonzero_or(operands[0], operands[1]);
  if (kind != AtomKind::broadcast) return extreme(kind, operands[0], operands[1]);
  Expr result = 1;
  for (const Expr operand : operands) result = broadcast(result, operand);
  return result;
}

std::optional<Expr> exact_div(Expr a, Expr b) {
  if (b == 0) return std::nullopt;
  if (a == b) return 1;
  if (b == 1 || a == 0) return a;
  const Term divisor = all_terms(b).back();
  // Long division by leading terms.
  Expr quotient = 0;
  for (size_t steps = 0; steps <= kMaxTerms; ++steps) {
    const std::optional<Term> term = term_quotient(all_terms(a).back(), divisor);
    if (!term) break;
    const Expr part = a.is_constant() ? Expr(term->coefficient) : algebra_of(a).make_sum({*term}, 0);
    quotient = quotient + part;
    a = a - part * b;
    if (a == 0) return quotient;
  }
  return std::nullopt;
}

std::optional<Expr> truncating_div(Expr a, Expr b) {
  if (b == 0 || a == INT64_MIN || b == INT64_MIN) return std::nullopt;
  if (const std::optional<Expr> quotient = exact_div(a, b)) return quotient;
  if (bounds(b).low >= 0) return floor_div(maximum(a, 0), b) - floor_div(maximum(-a, 0), b);
  return bounds(b).high <= 0 && bounds(-b).low >= 0 ? truncating_div(-a, -b) : std::nullopt;
}

Expr product(const Shape& dims) {
  Expr symbolic = 1;
  for (const Expr dim : dims) symbolic = dim.is_constant() ? symbolic : symbolic * dim;
  for (const Expr dim : dims) symbolic = dim.is_constant() ? symbolic * dim : symbolic;
  return symbolic;
}

}  // namespace onnxc::core
