// Integer arithmetic that cannot overflow: checked on numbers, saturating on intervals.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "shape/expr.h"

namespace onnxc::core {

constexpr Interval kUnbounded{INT64_MIN, INT64_MAX};
constexpr Interval exactly(int64_t value) { return {value, value}; }
constexpr Interval at_least(int64_t low) { return {low, INT64_MAX}; }
constexpr Interval at_most(int64_t high) { return {INT64_MIN, high}; }
constexpr bool is_infinite(int64_t bound) { return bound == INT64_MIN || bound == INT64_MAX; }
constexpr bool within(Interval inner, Interval outer) { return inner.low >= outer.low && inner.high <= outer.high; }
constexpr Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
constexpr Interval overlap(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }

// Each returns false, with `total` undefined, on overflow.
inline bool add_to(int64_t& total, int64_t addend) { return !__builtin_add_overflow(total, addend, &total); }
inline bool multiply_by(int64_t& total, int64_t factor) { return !__builtin_mul_overflow(total, factor, &total); }

// For a positive divisor.
constexpr int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceil_quotient(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t floor_remainder(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval operator-(Interval a);
// The integers x with `factor` * x in `range`; `factor` is not 0.
Interval solve_scaled(Interval range, int64_t factor);

}  // namespace onnxc::core
