// Algebra: owns the symbols and formulas of one analysis, and what has been learned about them.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "shape/expr.h"
#include "shape/interval.h"

namespace onnxc::core {

class Algebra;

// No dimension is taken to be larger. Exporters rely on it: they pass sizes through int32.
constexpr int64_t kMaxDimension = INT32_MAX;
constexpr Interval kAnyDimension{0, kMaxDimension};

// What a formula is made of, as bits.
enum Trait : uint8_t {
  kAnonymous = 1,  // A symbol without a name.
  kDerived = 2,    // A symbol that is not a dimension of an input.
  kData = 4,       // A symbol for an element of a tensor, not for a size.
  kVarying = 8,    // A symbol for a dimension that differs among the elements of a sequence.
};

// What atoms and polynomials have in common.
struct Formula {
  uint32_t id = 0;
  uint32_t newest_symbol = 0;
  int size = 1;  // Of the formula written out.
  uint8_t traits = 0;
  // Both caches are valid while their epoch is the algebra's.
  mutable uint32_t bounds_epoch = 0, simplest_epoch = 0;
  mutable Interval learned = kUnbounded, cached_bounds = kUnbounded;
  mutable Expr cached_simplest;
};

enum class AtomKind : uint8_t { symbol, floor_div, min, max, broadcast, nonzero_or };

struct Atom : Formula {
  AtomKind kind = AtomKind::symbol;
  Exprs operands;
  std::string name;
  mutable std::optional<Expr> replacement;  // An older formula that it was learned to equal.
};

// The ids of the atoms that are multiplied, largest first, padded with 0. Comparing arrays is a monomial order.
using Monomial = std::array<uint32_t, 6>;

struct Term {
  Monomial atoms{};
  int64_t coefficient = 0;
  bool operator==(const Term&) const = default;
};
using Terms = std::vector<Term>;

struct Polynomial : Formula {
  Algebra* algebra = nullptr;
  Terms terms;  // Ascending, with no constant term.
};

class Algebra {
 public:
  Algebra() : atoms_(1) {}
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;

  Expr new_symbol(Interval range, uint8_t traits = kAnonymous | kDerived, std::string name = {});
  // The symbol for the first input dimension that is called `name`.
  Expr input_symbol(const std::string& name, Interval range);
  std::optional<Expr> find_input_symbol(const std::string& name) const;

  // Symbols made from now on are newer than the result; see has_symbol_since().
  uint32_t mark() const { return static_cast<uint32_t>(atoms_.size()); }
  // Changes whenever something is learned, after which simplest() may give better forms of older formulas.
  const uint32_t& epoch() const { return epoch_; }
  // These record what holds on every run. What is impossible, or has no simple form, is ignored.
  void learn_bounds(Expr e, Interval range);
  void learn_equal(Expr a, Expr b);

  // For the files that implement expr.h.
  const Atom& atom(uint32_t id) const { return atoms_[id]; }
  Expr make_atom(AtomKind kind, Exprs operands);
  Expr make_sum(Terms terms, int64_t offset);  // The terms may be unsorted, repeated, zero or constant.
  Expr expr_of(const Atom& atom);
  Expr too_large() { return new_symbol(kUnbounded, kAnonymous | kDerived | kData); }

 private:
  void learn_atom_bounds(const Atom& atom, Interval range);
  Expr intern(Terms terms, int64_t offset);

  std::deque<Atom> atoms_;
  std::deque<Polynomial> polynomials_;
  std::unordered_multimap<uint64_t, const Atom*> atoms_by_hash_;
  std::unordered_multimap<uint64_t, const Polynomial*> polynomials_by_hash_;
  std::unordered_map<std::string, Expr> input_symbols_;
  uint32_t epoch_ = 1;
};

// `e` rewritten with all that its algebra has learned since it was made.
Expr simplest(Expr e);
Interval bounds(const Atom& atom);

// `e` as coefficient * atom + e.offset(); `atom` is null if it is not of that form.
struct Linear {
  const Atom* atom = nullptr;
  int64_t coefficient = 0;
};
Linear as_linear(Expr e);
// The atom that `e` is, if it is exactly one of that kind.
const Atom* as_atom(Expr e, AtomKind kind);
// `e` without the term at `index`.
Expr without_term(Expr e, size_t index);
Expr apply_kind(AtomKind kind, const Exprs& operands);

using Assignments = std::vector<std::pair<const Atom*, Expr>>;
Expr substitute(Expr e, const Assignments& assignments);

inline bool has_trait(Expr e, uint8_t traits) { return !e.is_constant() && (e.terms()->traits & traits) != 0; }
inline bool has_symbol_since(Expr e, uint32_t mark) { return !e.is_constant() && e.terms()->newest_symbol >= mark; }
// Whether it needs no parentheses in a formula.
bool is_plain_name(const std::string& name);
// One of them must not be a constant.
inline Algebra& algebra_of(Expr a, Expr b = 0) { return *(a.is_constant() ? b : a).terms()->algebra; }

}  // namespace onnxc::core
