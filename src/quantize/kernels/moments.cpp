#include "quantize/kernels/moments.h"

#include <cmath>
#include <numeric>

#include "quantize/kernels/lanes.h"
#include "support/hash.h"
#include "support/parallel.h"

namespace onnxc::core::quantize {
namespace {

constexpr int64_t kVectorsPerSample = 128, kEnoughVectors = 16384;

// The taps of a kernel centred on `position`, as offsets into one channel; -1 for those in the padding.
Ints tap_offsets(int64_t position, const Ints& dims, const Ints& kernel, const Ints& dilations) {
  Ints offsets{0};
  int64_t stride = 1;
  for (size_t axis = kernel.size(); axis-- > 0;) {
    const int64_t size = dims[axis + 2];
    Ints wider;
    for (int64_t tap = 0; tap < kernel[axis]; ++tap) {
      const int64_t at = position / stride % size + (tap - kernel[axis] / 2) * dilations[axis];
      for (const int64_t inner : offsets) wider.push_back(inner < 0 || at < 0 || at >= size ? -1 : at * stride + inner);
    }
    offsets = std::move(wider);
    stride *= size;
  }
  return offsets;
}

// Adds the lower triangle of x'x, in tiles of 4 by 8 that stay in registers. `x` is [count, kMomentBlock].
void add_products(const float* x, int64_t count, int64_t width, float* sums) {
  for (int64_t i = 0; i < width; i += 4) {
    for (int64_t j = 0; j < i + 4; j += 2 * kLanes) {
      Lanes a0{}, a1{}, b0{}, b1{}, c0{}, c1{}, d0{}, d1{};
      for (const float* row = x; row != x + count * kMomentBlock; row += kMomentBlock) {
        const Lanes left = load_lanes(row + j), right = load_lanes(row + j + kLanes);
        a0 += row[i] * left, a1 += row[i] * right;
        b0 += row[i + 1] * left, b1 += row[i + 1] * right;
        c0 += row[i + 2] * left, c1 += row[i + 2] * right;
        d0 += row[i + 3] * left, d1 += row[i + 3] * right;
      }
      const Lanes tile[] = {a0, a1, b0, b1, c0, c1, d0, d1};
      for (int64_t k = 0; k < 8 && i + k / 2 < width; ++k) {
        float* out = sums + (i + k / 2) * kMomentBlock + j + k % 2 * kLanes;
        store_lanes(out, load_lanes(out) + tile[k]);
      }
    }
  }
}

// GPTQ needs the Cholesky factor of the inverse of `h`. That is the inverse of R, where h = R D R' with R unit upper
// triangular, so `h` itself is never inverted. Gives zeros, and so plain rounding, if `h` is not positive definite.
Floats feedback_shares(Floats h, int64_t n) {
  Floats shares(n * n);
  for (int64_t k = n - 1; k >= 0; --k) {
    const float pivot = h[k * n + k];
    if (!(pivot > 0) || !std::isfinite(pivot)) return shares;
    for (int64_t i = 0; i < k; ++i) {
      h[i * n + k] = h[k * n + i] / pivot;
      add_multiple(&h[i * n], -h[i * n + k], &h[k * n], i + 1);
    }
  }
  for (int64_t i = n - 1; i >= 0; --i) {
    shares[i * n + i] = 1;
    for (int64_t k = i + 1; k < n; ++k) add_multiple(&shares[i * n + k], -h[i * n + k], &shares[k * n + k], n - k);
  }
  return shares;
}

}  // namespace

void Moments::add(const float* input, const Ints& dims, const Ints& kernel, const Ints& dilations) {
  const int64_t channels = dims[1], area = *element_count(std::span(dims).subspan(2)), taps = *element_count(kernel);
  const int64_t columns = channels * taps, positions = dims[0] * area, taken = std::min(positions, kVectorsPerSample);
  if (count >= kEnoughVectors || taken == 0) return;
  const int64_t blocks = blocks_in(columns, kMomentBlock);
  Floats vectors(blocks * taken * kMomentBlock);
  for (int64_t i = 0; i < taken; ++i) {
    // One position from each stretch, at a place that does not fall into step with the rows of an image.
    const int64_t start = i * positions / taken, stretch = (i + 1) * positions / taken - start;
    const int64_t position = start + static_cast<int64_t>(mix(count, i) % stretch);
    const Ints offsets = tap_offsets(position % area, dims, kernel, dilations);
    const float* plane = input + position / area * channels * area;
    for (int64_t column = 0; column < columns; plane += area) {
      for (const int64_t offset : offsets) {
        const float x = offset < 0 ? 0 : plane[offset];
        vectors[(column / kMomentBlock * taken + i) * kMomentBlock + column % kMomentBlock] = std::isfinite(x) ? x : 0;
        ++column;
      }
    }
  }
  sums.resize(columns * kMomentBlock);
  parallel_for(blocks, [&](int64_t block) {
    const int64_t first = block * kMomentBlock;
    add_products(&vectors[first * taken], taken, std::min(kMomentBlock, columns - first), &sums[first * kMomentBlock]);
  });
  count += taken;
}

std::vector<Feedback> plan_feedback(const Moments& moments, const Floats& divisors) {
  const auto columns = static_cast<int64_t>(divisors.size());
  std::vector<Feedback> result(blocks_in(columns, kMomentBlock));
  parallel_for(static_cast<int64_t>(result.size()), [&](int64_t block) {
    const int64_t first = block * kMomentBlock, n = std::min(kMomentBlock, columns - first);
    const auto moment = [&](int a, int b) {
      const float sum = moments.sums[(first + std::max(a, b)) * kMomentBlock + std::min(a, b)];
      return sum / divisors[first + a] / divisors[first + b];
    };
    std::vector<int>& order = result[block].order;
    order.resize(n);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return moment(a, a) > moment(b, b); });
    // Correlations seen in few vectors are partly chance, so they are damped the more.
    const float damping = 0.01F + 0.5F * static_cast<float>(n) / static_cast<float>(moments.count);
    const float floor = 0.01F * moment(order[n / 2], order[n / 2]) + 1e-6F * moment(order[0], order[0]);
    Floats h(n * n);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) h[i * n + j] = moment(order[i], order[j]);
      h[i * n + i] += damping * h[i * n + i] + floor;
    }
    result[block].shares = feedback_shares(std::move(h), n);
  });
  return result;
}

}  // namespace onnxc::core::quantize
