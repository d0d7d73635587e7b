// The algebra of dimensions against plain integers.
#include "shape/algebra.h"

#include <gtest/gtest.h>

#include <random>

#include "shape/rules.h"

namespace onnxc::core {
namespace {

// Two dimensions, and an element of a tensor, which may be negative.
constexpr std::array<Interval, 3> kSymbolRanges{kAnyDimension, kAnyDimension, Interval{-9, 9}};
using Point = std::array<int64_t, 3>;

int64_t plain_floor_div(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

int64_t value_at(Expr e, const Point& point);

int64_t atom_value_at(const Atom& atom, const Point& point) {
  if (atom.kind == AtomKind::symbol) return point.at(atom.name.at(0) - 'a');
  const int64_t a = value_at(atom.operands[0], point), b = value_at(atom.operands[1], point);
  if (atom.kind == AtomKind::floor_div) return plain_floor_div(a, b);
  if (atom.kind == AtomKind::min) return std::min(a, b);
  if (atom.kind == AtomKind::max) return std::max(a, b);
  if (atom.kind == AtomKind::nonzero_or) return a != 0 ? a : b;
  for (const Expr operand : atom.operands) {
    if (value_at(operand, point) != 1) return value_at(operand, point);
  }
  return 1;
}

int64_t value_at(Expr e, const Point& point) {
  int64_t sum = e.offset();
  for (const Term& term : e.is_constant() ? Terms() : e.terms()->terms) {
    int64_t value = term.coefficient;
    for (const uint32_t id : term.atoms) value *= id == 0 ? 1 : atom_value_at(algebra_of(e).atom(id), point);
    sum += value;
  }
  return sum;
}

// A formula, and what the same steps give on integers.
struct Sample {
  Expr formula;
  int64_t value;
};

std::optional<Sample> combine_samples(int operation, Sample x, Sample y) {
  const auto [a, p] = x;
  const auto [b, q] = y;
  const bool sizes = bounds(a).low >= 0 && bounds(b).low >= 0;
  if (operation == 0) return Sample{a + b, p + q};
  if (operation == 1) return Sample{a - b, p - q};
  if (operation == 2) return Sample{a * b, p * q};
  if (operation == 3) return Sample{minimum(a, b), std::min(p, q)};
  if (operation == 4) return Sample{maximum(a, b), std::max(p, q)};
  if (operation == 5 && sizes) return Sample{nonzero_or(a, b), p != 0 ? p : q};
  if (operation == 6 && sizes && (p == q || p == 1 || q == 1)) return Sample{broadcast(a, b), p == 1 ? q : p};
  if (q == 0) return std::nullopt;
  if (operation == 7) return Sample{floor_div(a, b), plain_floor_div(p, q)};
  if (operation == 8) return Sample{ceil_div(a, b), -plain_floor_div(-p, q)};
  if (operation == 9) return Sample{floor_mod(a, b), p - q * plain_floor_div(p, q)};
  const std::optional<Expr> quotient = truncating_div(a, b);
  return quotient ? std::optional(Sample{*quotient, p / q}) : std::nullopt;
}

// Random formulas over three symbols, all evaluated at one point.
class RandomFormulas {
 public:
  explicit RandomFormulas(int seed) : random_(seed) {
    for (size_t i = 0; i < point_.size(); ++i) {
      point_[i] = between(kSymbolRanges[i].low, between(1, 9));
      const std::string name(1, static_cast<char>('a' + i));
      samples_.push_back({algebra_.input_symbol(name, kSymbolRanges[i]), point_[i]});
    }
  }

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  Sample any() { return samples_[between(0, std::ssize(samples_) - 1)]; }
  Algebra& algebra() { return algebra_; }

  Sample grow() {
    for (;;) {
      const int64_t number = between(-2, 6);
      const Sample left = any(), right = between(0, 2) == 0 ? Sample{number, number} : any();
      const std::optional<Sample> made = combine_samples(static_cast<int>(between(0, 10)), left, right);
      if (made && std::abs(made->value) < 1000 && !has_trait(made->formula, kAnonymous)) {
        return samples_.emplace_back(*made);
      }
    }
  }

  // Whatever is claimed of the two formulas holds for their values.
  void check(Sample x, Sample y) const {
    const Expr a = simplest(x.formula), b = simplest(y.formula);
    if (has_trait(a, kAnonymous)) return;
    ASSERT_EQ(value_at(a, point_), x.value) << to_string(x.formula) << " as " << to_string(a);
    ASSERT_TRUE(within({x.value, x.value}, bounds(a))) << to_string(a);
    ASSERT_TRUE(x.value <= y.value || !proved_less_equal(a, b)) << to_string(a) << " <= " << to_string(b);
    ASSERT_TRUE(x.value < y.value || !proved_less(a, b)) << to_string(a) << " < " << to_string(b);
    ASSERT_TRUE(x.value == y.value || !proved_equal(a, b)) << to_string(a) << " == " << to_string(b);
  }

 private:
  std::mt19937_64 random_;
  Algebra algebra_;
  Point point_{};
  std::vector<Sample> samples_;
};

TEST(Algebra, AgreesWithIntegers) {
  for (int seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomFormulas formulas(seed);
    for (int step = 0; step < 14; ++step) {
      const Sample made = formulas.grow();
      formulas.check(made, formulas.any());
    }
  }
}

TEST(Algebra, LearningWhatIsTrueProvesNothingFalse) {
  for (int seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomFormulas formulas(seed);
    for (int step = 0; step < 12; ++step) {
      const Sample made = formulas.grow(), other = formulas.any();
      const int64_t lesson = formulas.between(0, 7), slack = formulas.between(0, 2);
      if (lesson == 0) formulas.algebra().learn_bounds(made.formula, at_least(made.value - slack));
      if (lesson == 1) formulas.algebra().learn_bounds(made.formula, at_most(made.value + slack));
      if (lesson == 2) formulas.algebra().learn_equal(made.formula, other.formula + (made.value - other.value));
      formulas.check(made, other);
      formulas.check(other, made);
    }
  }
}

TEST(Algebra, EqualSizesHaveOneForm) {
  Algebra algebra;
  const Expr n = algebra.input_symbol("n", kAnyDimension), m = algebra.input_symbol("m", kAnyDimension);
  EXPECT_EQ((n + m) * 2 - m, m + 2 * n);
  EXPECT_EQ(floor_div(12 * n * m, 4 * m), 3 * n);
  EXPECT_EQ(floor_div(floor_div(n + 1, 2) + 1, 2), floor_div(n + 3, 4));
  EXPECT_EQ(minimum(n, n + m), n);
  EXPECT_EQ(broadcast(broadcast(n, m), n), broadcast(m, n));
  EXPECT_TRUE(proved_less_equal(2 * floor_div(n, 2), n));
  EXPECT_EQ(to_string(ceil_div(n, 2) + 3 * m), "3*m + (n + 1)//2");
}

TEST(Algebra, DimensionsMayBeZeroOrOne) {
  Algebra algebra;
  const Expr n = algebra.input_symbol("n", kAnyDimension), m = algebra.input_symbol("m", kAnyDimension);
  EXPECT_FALSE(proved_different(n, 0));
  EXPECT_FALSE(proved_equal(broadcast(n, m), maximum(n, m)));
  EXPECT_FALSE(broadcast_forces_equal(n, m));
  EXPECT_NE(nonzero_or(n, m), n);
  algebra.learn_bounds(n, at_least(1));
  EXPECT_EQ(nonzero_or(n, m), n);
  EXPECT_GE(bounds(2 * n * n - n).low, 1);
}

TEST(Algebra, OverflowGivesAnUnknown) {
  Algebra algebra;
  const Expr n = algebra.input_symbol("n", kAnyDimension);
  EXPECT_TRUE(has_trait(n * INT64_MAX * 2, kAnonymous));
  EXPECT_TRUE(has_trait(n + INT64_MAX + 1, kAnonymous));
}

TEST(ShapeRules, EveryOperatorHasOne) {
  for (int op = static_cast<int>(Op::Return) + 1; op < kOpCount; ++op) {
    EXPECT_NE(shape_rules().standard[op], nullptr) << "operator number " << op;
  }
}

}  // namespace
}  // namespace onnxc::core
