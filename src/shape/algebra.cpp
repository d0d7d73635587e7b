// Interning of atoms and polynomials, substitution, and learning.
#include "shape/algebra.h"
#include "support/hash.h"

#include <algorithm>

namespace onnxc::core {
namespace {

// A formula that is longer written out tells nobody anything, and this bounds every recursion over one.
constexpr int kMaxFormulaSize = 160;

void absorb(Formula& whole, const Formula& part) {
  whole.newest_symbol = std::max(whole.newest_symbol, part.newest_symbol);
  whole.size += part.size;
  whole.traits |= part.traits;
}

// `e` with each atom replaced by what `replace` makes of it.
template <class Replace>
Expr map_atoms(Expr e, const Replace& replace) {
  Expr sum = e.offset();
  for (const Term& term : e.terms()->terms) {
    Expr value = term.coefficient;
    for (const uint32_t id : term.atoms) {
      if (id != 0) value = value * replace(algebra_of(e).atom(id));
    }
    sum = sum + value;
  }
  return sum;
}

template <class Replace>
Expr map_operands(Algebra& algebra, const Atom& atom, const Replace& replace) {
  Exprs operands = atom.operands;
  for (Expr& operand : operands) operand = replace(operand);
  const bool undefined = atom.kind == AtomKind::floor_div && operands[1] == 0;
  return atom.kind == AtomKind::symbol || undefined ? algebra.expr_of(atom) : apply_kind(atom.kind, operands);
}

Expr simplest_atom(Algebra& algebra, const Atom& atom) {
  if (atom.simplest_epoch == algebra.epoch()) return atom.cached_simplest;
  // Cached first: replacements may lead back here.
  atom.simplest_epoch = algebra.epoch();
  atom.cached_simplest = algebra.expr_of(atom);
  const Interval range = bounds(atom);
  if (range.low == range.high && !is_infinite(range.low)) {
    atom.cached_simplest = range.low;
  } else {
    atom.cached_simplest = atom.replacement ? simplest(*atom.replacement) : map_operands(algebra, atom, simplest);
  }
  return atom.cached_simplest;
}

// Narrows what is known of `formula`, whose range is now `current`. Returns whether that says anything new.
bool narrow(const Formula& formula, Interval current, Interval range) {
  const Interval both = overlap(current, range);
  if (within(current, range) || both.low > both.high) return false;
  formula.learned = overlap(formula.learned, range);
  return true;
}

}  // namespace

Expr Algebra::new_symbol(Interval range, uint8_t traits, std::string name) {
  Atom& atom = atoms_.emplace_back();
  atom.id = atom.newest_symbol = mark() - 1;
  atom.traits = traits;
  atom.learned = range;
  atom.name = std::move(name);
  return expr_of(atom);
}

Expr Algebra::input_symbol(const std::string& name, Interval range) {
  const auto [entry, added] = input_symbols_.try_emplace(name);
  if (added) entry->second = new_symbol(range, 0, name);
  return entry->second;
}

std::optional<Expr> Algebra::find_input_symbol(const std::string& name) const {
  const auto entry = input_symbols_.find(name);
  return entry == input_symbols_.end() ? std::nullopt : std::optional(entry->second);
}

Expr Algebra::expr_of(const Atom& atom) { return intern({{{atom.id}, 1}}, 0); }

Expr Algebra::make_atom(AtomKind kind, Exprs operands) {
  auto hash = static_cast<uint64_t>(kind);
  for (const Expr operand : operands) hash = mix(hash, hash_of(operand));
  for (auto [entry, end] = atoms_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Atom& known = *entry->second;
    if (known.kind == kind && known.operands == operands) {
      return known.replacement ? simplest_atom(*this, known) : expr_of(known);
    }
  }
  Atom atom;
  atom.id = mark();
  atom.kind = kind;
  atom.operands = std::move(operands);
  for (const Expr operand : atom.operands) {
    if (!operand.is_constant()) absorb(atom, *operand.terms());
  }
  if (atom.size >= kMaxFormulaSize) return new_symbol(bounds(atom), atom.traits | kAnonymous | kDerived);
  atoms_by_hash_.emplace(hash, &atoms_.emplace_back(std::move(atom)));
  return expr_of(atoms_.back());
}

Expr Algebra::make_sum(Terms terms, int64_t offset) {
  std::sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return a.atoms < b.atoms; });
  size_t kept = 0;
  for (const Term& term : terms) {
    if (term.atoms[0] == 0) {
      if (!add_to(offset, term.coefficient)) return too_large();
    } else if (kept > 0 && terms[kept - 1].atoms == term.atoms) {
      if (!add_to(terms[kept - 1].coefficient, term.coefficient)) return too_large();
    } else {
      terms[kept++] = term;
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return terms.empty() ? Expr(offset) : intern(std::move(terms), offset);
}

Expr Algebra::intern(Terms terms, int64_t offset) {
  uint64_t hash = 0;
  for (const Term& term : terms) {
    hash = mix(hash, term.coefficient);
    for (size_t i = 0; i < term.atoms.size() && term.atoms[i] != 0; ++i) hash = mix(hash, term.atoms[i]);
  }
  for (auto [entry, end] = polynomials_by_hash_.equal_range(hash); entry != end; ++entry) {
    if (entry->second->terms == terms) return {entry->second, offset};
  }
  Polynomial& polynomial = polynomials_.emplace_back();
  polynomial.id = static_cast<uint32_t>(polynomials_.size());
  polynomial.algebra = this;
  polynomial.terms = std::move(terms);
  for (const Term& term : polynomial.terms) {
    for (const uint32_t id : term.atoms) {
      if (id != 0) absorb(polynomial, atoms_[id]);
    }
  }
  if (polynomial.size > kMaxFormulaSize) {
    return new_symbol(bounds({&polynomial, offset}), polynomial.traits | kAnonymous | kDerived);
  }
  polynomials_by_hash_.emplace(hash, &polynomial);
  return {&polynomial, offset};
}

void Algebra::learn_bounds(Expr e, Interval range) {
  if (e.is_constant() || within(bounds(e), range)) return;
  const Polynomial& polynomial = *e.terms();
  range = range + -Interval{e.offset(), e.offset()};
  if (!narrow(polynomial, bounds({&polynomial, 0}), range)) return;
  ++epoch_;
  if (polynomial.terms.size() != 1) return;
  const Term& term = polynomial.terms[0];
  range = solve_scaled(range, term.coefficient);
  if (term.atoms[1] == 0) return learn_atom_bounds(atoms_[term.atoms[0]], range);
  if (range.low < 1) return;
  for (const uint32_t id : term.atoms) {
    if (id != 0 && bounds(atoms_[id]).low == 0) learn_atom_bounds(atoms_[id], at_least(1));
  }
}

void Algebra::learn_atom_bounds(const Atom& atom, Interval range) {
  if (!narrow(atom, bounds(atom), range)) return;
  ++epoch_;
  const Exprs& operands = atom.operands;
  if (atom.kind == AtomKind::floor_div && operands[1].is_constant()) {
    const int64_t divisor = operands[1].offset();
    learn_bounds(operands[0], range * Interval{divisor, divisor} + Interval{0, divisor - 1});
  } else if (atom.kind == AtomKind::min || atom.kind == AtomKind::max) {
    for (int i = 0; i < 2; ++i) {
      const Interval other = overlap(bounds(operands[1 - i]), range);
      const Interval one_side = atom.kind == AtomKind::min ? at_least(range.low) : at_most(range.high);
      learn_bounds(operands[i], other.low > other.high ? range : one_side);
    }
  } else if (atom.kind == AtomKind::broadcast && range.low >= 1) {
    for (const Expr operand : operands) learn_bounds(operand, at_least(1));
  } else if (atom.kind == AtomKind::nonzero_or && range.low >= 1 && bounds(operands[0]).low == 0) {
    const Interval fallback = overlap(bounds(operands[1]), range);
    if (fallback.low > fallback.high) learn_bounds(operands[0], range);
  }
}

void Algebra::learn_equal(Expr a, Expr b) {
  if (a == b) return;
  learn_bounds(a, bounds(b));
  learn_bounds(b, bounds(a));
  const Expr difference = simplest(a) - simplest(b);
  if (difference.is_constant()) return;
  // Solve for the newest atom, which no other can contain, so that inputs' names are the ones that stay.
  const Terms& terms = difference.terms()->terms;
  const Term& last = terms.back();
  if (last.atoms[1] != 0) return;
  const std::optional<Expr> value = exact_div(-without_term(difference, terms.size() - 1), last.coefficient);
  const Atom& atom = atoms_[last.atoms[0]];
  if (!value || atom.replacement || has_symbol_since(*value, atom.newest_symbol + 1)) return;
  learn_bounds(*value, bounds(atom));
  atom.replacement = value;
  ++epoch_;
}

Expr simplest(Expr e) {
  if (e.is_constant()) return e;
  const Polynomial& polynomial = *e.terms();
  Algebra& algebra = *polynomial.algebra;
  if (polynomial.simplest_epoch != algebra.epoch()) {
    const Expr result = map_atoms({&polynomial, 0}, [&](const Atom& atom) { return simplest_atom(algebra, atom); });
    if (!result.is_constant()) {
      const Interval learned = polynomial.learned + -Interval{result.offset(), result.offset()};
      result.terms()->learned = overlap(result.terms()->learned, learned);
      if (result.terms() != &polynomial) result.terms()->bounds_epoch = 0;
    }
    // A form that needed a new symbol is no better, and that symbol would differ from call to call.
    polynomial.cached_simplest = has_symbol_since(result, polynomial.newest_symbol + 1) ? Expr(&polynomial, 0) : result;
    polynomial.simplest_epoch = algebra.epoch();
  }
  return polynomial.cached_simplest + e.offset();
}

Expr substitute(Expr e, const Assignments& assignments) {
  if (e.is_constant()) return e;
  return map_atoms(e, [&](const Atom& atom) {
    for (const auto& [assigned, value] : assignments) {
      if (assigned == &atom) return value;
    }
    return map_operands(algebra_of(e), atom, [&](Expr operand) { return substitute(operand, assignments); });
  });
}

Linear as_linear(Expr e) {
  if (e.is_constant()) return {};
  const Terms& terms = e.terms()->terms;
  if (terms.size() != 1 || terms[0].atoms[1] != 0) return {};
  return {&algebra_of(e).atom(terms[0].atoms[0]), terms[0].coefficient};
}

const Atom* as_atom(Expr e, AtomKind kind) {
  const Linear linear = as_linear(e);
  return linear.coefficient == 1 && e.offset() == 0 && linear.atom->kind == kind ? linear.atom : nullptr;
}

Expr without_term(Expr e, size_t index) {
  Terms terms = e.terms()->terms;
  terms.erase(terms.begin() + static_cast<ptrdiff_t>(index));
  return algebra_of(e).make_sum(std::move(terms), e.offset());
}

bool proved_different(const Shape& a, const Shape& b) {
  return !std::ranges::equal(a, b, [](Expr x, Expr y) { return !proved_different(x, y); });
}

uint64_t hash_of(Expr e) { return mix(mix(1, e.is_constant() ? 0 : e.terms()->id), e.offset()); }

uint64_t hash_of(std::span<const Expr> list, uint64_t seed) {
  uint64_t hash = mix(seed, list.size());
  for (const Expr e : list) hash = mix(hash, hash_of(e));
  return hash;
}

}  // namespace onnxc::core
