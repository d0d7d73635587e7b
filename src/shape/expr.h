// Expr: an integer that is known as a formula over symbols, such as `past + seq` or `4 * batch`.
//
// The normal form is an interned polynomial over atoms (symbol, floor division, min, max, broadcast, or) plus a
// constant, so == is cheap and means "proved equal"; != means only "not proved equal". Where a result would overflow or
// grow too large, it is a new symbol; arithmetic on two constants saturates at INT64_MIN and INT64_MAX instead.
// An Expr must not outlive the Algebra that made its symbols; constants need none.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "support/small_vector.h"

namespace onnxc::core {

struct Polynomial;

class Expr {
 public:
  constexpr Expr(int64_t constant = 0) : offset_(constant) {}  // Implicit, so that `dim == 1` and `dim + 1` read well.
  constexpr Expr(const Polynomial* terms, int64_t offset) : terms_(terms), offset_(offset) {}

  bool is_constant() const { return terms_ == nullptr; }
  std::optional<int64_t> constant() const { return is_constant() ? std::optional(offset_) : std::nullopt; }
  const Polynomial* terms() const { return terms_; }
  int64_t offset() const { return offset_; }
  bool operator==(const Expr&) const = default;

 private:
  const Polynomial* terms_ = nullptr;
  int64_t offset_;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator-(Expr a);
// The divisor must not be the constant 0.
Expr floor_div(Expr a, Expr b);
Expr ceil_div(Expr a, Expr b);
Expr floor_mod(Expr a, Expr b);
Expr minimum(Expr a, Expr b);
Expr maximum(Expr a, Expr b);
// The size that two dimensions broadcast to, given that they do.
Expr broadcast(Expr a, Expr b);
// Whether two dimensions that broadcast must be equal, because neither can be 1 without the other.
bool broadcast_forces_equal(Expr a, Expr b);
// Python's `a or b`: what Reshape makes of the entry `a` over the dimension `b`.
Expr nonzero_or(Expr a, Expr b);
// The q with q * b == a as polynomials, if there is one. It says nothing about whether b is 0.
std::optional<Expr> exact_div(Expr a, Expr b);
// Division that rounds toward zero, as C does; nothing unless the divisor's sign is proved.
std::optional<Expr> truncating_div(Expr a, Expr b);

// Inclusive; INT64_MIN and INT64_MAX stand for no bound.
struct Interval {
  int64_t low, high;
};
Interval bounds(Expr e);
// False means "not proved", never "proved false".
bool proved_less_equal(Expr a, Expr b);
bool proved_less(Expr a, Expr b);
bool proved_different(Expr a, Expr b);
bool proved_equal(Expr a, Expr b);  // Tries harder than ==.

// Readable, and valid Python given min, max and broadcast: "past + seq", "(height + 1)//2".
std::string to_string(Expr e);
// Equal for equal expressions, and the same on every run.
uint64_t hash_of(Expr e);
uint64_t hash_of(std::span<const Expr> list, uint64_t seed);

using Exprs = SmallVector<Expr, 4>;
using Shape = Exprs;
Expr product(const Shape& dims);
bool proved_different(const Shape& a, const Shape& b);  // In rank, or in some dimension.

}  // namespace onnxc::core
