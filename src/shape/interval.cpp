#include "shape/interval.h"

namespace onnxc::core {
namespace {

int64_t saturating_product(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t result = a;
  if (!is_infinite(a) && !is_infinite(b) && multiply_by(result, b)) return result;
  return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
}

// A bound that overflows becomes `none`, which is always true.
int64_t bound_sum(int64_t a, int64_t b, int64_t none) { return a == none || b == none || !add_to(a, b) ? none : a; }

}  // namespace

Interval operator+(Interval a, Interval b) {
  return {bound_sum(a.low, b.low, INT64_MIN), bound_sum(a.high, b.high, INT64_MAX)};
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] = std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                                        saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
  return {low, high};
}

Interval operator-(Interval a) { return a * exactly(-1); }

Interval solve_scaled(Interval range, int64_t factor) {
  if (factor == INT64_MIN) return kUnbounded;
  if (factor < 0) return solve_scaled(-range, -factor);
  return {range.low == INT64_MIN ? range.low : ceil_quotient(range.low, factor),
          range.high == INT64_MAX ? range.high : floor_quotient(range.high, factor)};
}

}  // namespace onnxc::core
