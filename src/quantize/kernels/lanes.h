// Four floats at a time. Compilers do not vectorise sums and maxima of floats by themselves, as that reorders them.
// The width is the same on every processor, and so are the results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace onnxc::core::quantize {

constexpr int64_t kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

inline Lanes load_lanes(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}
inline void store_lanes(float* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }
inline Lanes splat(float x) { return Lanes{x, x, x, x}; }
inline Lanes lesser(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes greater(Lanes a, Lanes b) { return a > b ? a : b; }
inline float sum_of(Lanes x) { return (x[0] + x[1]) + (x[2] + x[3]); }
inline float least_of(Lanes x) { return std::min(std::min(x[0], x[1]), std::min(x[2], x[3])); }
inline float greatest_of(Lanes x) { return std::max(std::max(x[0], x[1]), std::max(x[2], x[3])); }

// To the nearest integer, ties to even, for magnitudes below 2^22: floats near 1.5 * 2^23 are one apart.
template <class Real>
Real round_small(Real x) {
  return (x + 0x1.8p23F) - 0x1.8p23F;
}

// y += a * x
inline void add_multiple(float* y, float a, const float* x, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store_lanes(y + i, load_lanes(y + i) + a * load_lanes(x + i));
  for (; i < count; ++i) y[i] += a * x[i];
}

constexpr int64_t blocks_in(int64_t count, int64_t block) { return (count + block - 1) / block; }

}  // namespace onnxc::core::quantize
