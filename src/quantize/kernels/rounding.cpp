#include "quantize/kernels/rounding.h"

#include <cfloat>
#include <cmath>

#include "ir/minifloat.h"
#include "quantize/kernels/lanes.h"

namespace onnxc::core::quantize {
namespace {

constexpr float kLargestInt8 = 127, kLargestPair = 128, kLargestUint4 = 15;

// The two largest weights of one sign, as magnitudes.
struct Peaks {
  float first = 0, second = 0;
  int64_t first_column = -1;
};

Peaks find_peaks(const float* weights, int64_t count, float sign) {
  Peaks peaks;
  for (int64_t i = 0; i < count; ++i) {
    const float x = weights[i] * sign;
    if (x > peaks.second)
      peaks = x > peaks.first ? Peaks{x, peaks.first, i} : Peaks{peaks.first, x, peaks.first_column};
  }
  return peaks;
}

float int8_scale(const float* weights, int64_t count, Grid grid) {
  float scale = 0;
  for (const float sign : {-1.0F, 1.0F}) {
    const Peaks peaks = find_peaks(weights, count, sign);
    scale = std::max(scale, peaks.first / kLargestInt8);
    if (grid == Grid::pairable_int8) scale = std::max(scale, peaks.first / kLargestPair + peaks.second / kLargestPair);
  }
  return std::max(scale, 1e-20F);  // Its product with the input's scale must not vanish.
}

// `block` has kInt4Block weights. Zero is always in the range, so padding with zeros costs no error.
std::pair<float, uint8_t> uint4_scale(const float* block) {
  Lanes lows{}, highs{};
  for (int64_t i = 0; i < kInt4Block; i += kLanes) {
    lows = lesser(lows, load_lanes(block + i));
    highs = greater(highs, load_lanes(block + i));
  }
  const float low = least_of(lows), whole = greatest_of(highs) / kLargestUint4 - low / kLargestUint4;
  if (whole < FLT_MIN * 2) return {0, 0};
  const float zero = round_small(-low / whole);
  float best = whole, least_error = INFINITY;
  for (const float share : {1.04F, 1.0F, 0.97F, 0.94F, 0.9F}) {
    const float inverse = 1 / (whole * share);
    Lanes errors{};
    for (int64_t i = 0; i < kInt4Block; i += kLanes) {
      const Lanes x = load_lanes(block + i) * inverse;
      const Lanes miss = x - lesser(greater(round_small(x), splat(-zero)), splat(kLargestUint4 - zero));
      errors += miss * miss;
    }
    const float error = sum_of(errors) * share * share;
    if (error < least_error) least_error = error, best = whole * share;
  }
  return {best, static_cast<uint8_t>(zero)};
}

// Halves the size of the scales, unless they are too large for float16 or so small that they would lose their digits.
bool narrow_scales(Floats& scales) {
  const float largest = *std::max_element(scales.begin(), scales.end());
  if (largest > 6e4F || largest < 1e-3F) return false;
  for (float& scale : scales) scale = from_float16(to_float16(scale));
  return true;
}

// For each column of one row: its scale, and the least and greatest multiple of it that there is a code for.
struct RowGrid {
  Floats scale, low, high;
};

RowGrid grid_of_row(Grid grid, const Scales& scales, int64_t row, const float* weights, int64_t columns) {
  if (grid == Grid::uint4) {
    RowGrid result{Floats(columns), Floats(columns), Floats(columns)};
    const int64_t first = row * blocks_in(columns, kInt4Block);
    for (int64_t i = 0; i < columns; ++i) {
      result.scale[i] = std::max(scales.scales[first + i / kInt4Block], FLT_MIN);
      result.low[i] = -static_cast<float>(scales.zero_points[first + i / kInt4Block]);
      result.high[i] = result.low[i] + kLargestUint4;
    }
    return result;
  }
  const float scale = scales.scales[row];
  const auto limits = [&](float sign) {
    if (grid == Grid::int8) return Floats(columns, sign * kLargestInt8);
    const Peaks peaks = find_peaks(weights, columns, sign);
    const float largest = std::clamp(round_small(peaks.first / scale), kLargestPair / 2, kLargestInt8);
    Floats result(columns, sign * (kLargestPair - largest));
    if (peaks.first_column >= 0) result[peaks.first_column] = sign * largest;
    return result;
  };
  return {Floats(columns, scale), limits(-1), limits(1)};
}

}  // namespace

Scales choose_scales(const Matrix& matrix, Grid grid) {
  const int64_t rows = matrix.shape.rows, columns = matrix.shape.columns;
  if (grid != Grid::uint4) {
    Scales result{Floats(rows)};
    for_each_row(matrix, [&](int64_t row, const float* x) { result.scales[row] = int8_scale(x, columns, grid); });
    return result;
  }
  const int64_t blocks = blocks_in(columns, kInt4Block);
  Scales result{Floats(rows * blocks), std::vector<uint8_t>(rows * blocks)};
  for_each_row(matrix, [&](int64_t row, const float* weights) {
    for (int64_t i = 0; i < blocks; ++i) {
      float block[kInt4Block] = {};
      std::copy_n(weights + i * kInt4Block, std::min(kInt4Block, columns - i * kInt4Block), block);
      std::tie(result.scales[row * blocks + i], result.zero_points[row * blocks + i]) = uint4_scale(block);
    }
  });
  result.fit_float16 = narrow_scales(result.scales);
  return result;
}

Codes round_weights(const Matrix& matrix, Grid grid, const Scales& scales, const std::vector<Feedback>& feedback) {
  const int64_t columns = matrix.shape.columns;
  Codes codes(matrix.shape.rows * columns);
  for_each_row(matrix, [&](int64_t row, const float* weights) {
    const RowGrid steps = grid_of_row(grid, scales, row, weights, columns);
    int8_t* out = &codes[row * columns];
    // Returns the error.
    const auto place = [&](int64_t i, float weight) {
      const float multiple = round_small(std::min(std::max(weight / steps.scale[i], steps.low[i]), steps.high[i]));
      out[i] = static_cast<int8_t>(grid == Grid::uint4 ? multiple - steps.low[i] : multiple);
      return weight - multiple * steps.scale[i];
    };
    if (feedback.empty()) {
      for (int64_t i = 0; i < columns; ++i) place(i, weights[i]);
    }
    for (int64_t block = 0; block < std::ssize(feedback); ++block) {
      const auto& [order, shares] = feedback[block];
      const int64_t first = block * kMomentBlock, n = std::ssize(order);
      float pending[kMomentBlock];
      for (int64_t i = 0; i < n; ++i) pending[i] = weights[first + order[i]];
      for (int64_t i = 0; i < n; ++i)
        add_multiple(pending + i + 1, -place(first + order[i], pending[i]), shares.data() + i * n + i + 1, n - i - 1);
    }
  });
  return codes;
}

Floats mean_shortfall(const Matrix& matrix, const Scales& scales, const Codes& codes, const Floats& channel_means) {
  const MatrixShape& shape = matrix.shape;
  const int64_t blocks = std::ssize(scales.scales) / shape.rows;
  Floats result(shape.rows);
  for_each_row(matrix, [&](int64_t row, const float* weights) {
    const float* mean = &channel_means[shape.first_channel(row)];
    double sum = 0;
    for (int64_t i = 0; i < shape.columns; ++mean) {
      for (int64_t tap = 0; tap < shape.taps; ++tap, ++i) {
        const int64_t block = row * blocks + (blocks > 1 ? i / kInt4Block : 0);
        const int multiple =
            codes[row * shape.columns + i] - (scales.zero_points.empty() ? 0 : scales.zero_points[block]);
        sum += (weights[i] - static_cast<float>(multiple) * scales.scales[block]) * *mean;
      }
    }
    result[row] = static_cast<float>(sum);
  });
  return result;
}

Codes by_tap(const Codes& codes, const MatrixShape& shape) {
  const int64_t channels = shape.columns / shape.taps;
  Codes result(codes.size());
  for (int64_t first = 0; first < std::ssize(codes); first += shape.columns) {
    for (int64_t i = 0; i < shape.columns; ++i)
      result[first + i % shape.taps * channels + i / shape.taps] = codes[first + i];
  }
  return result;
}

Tensor arrange(const Codes& codes, const MatrixShape& shape, ElemType type, Ints dims) {
  const int64_t size = *element_count(dims) * (type == ElemType::uint8 ? 2 : 1), width = size / shape.rows;
  std::vector<std::byte> bytes(size);
  const auto* in = reinterpret_cast<const std::byte*>(codes.data());
  if (shape.is_transposed) {
    constexpr int64_t kTile = 64;  // Rows that stay in the cache together.
    for (int64_t first = 0; first < shape.rows; first += kTile) {
      const int64_t count = std::min(kTile, shape.rows - first);
      for (int64_t column = 0; column < shape.columns; ++column) {
        std::byte* out = &bytes[shape.stored_index(first, column)];
        for (int64_t i = 0; i < count; ++i) out[i * shape.taps] = in[(first + i) * shape.columns + column];
      }
    }
  } else {
    for (int64_t row = 0; row < shape.rows; ++row)
      std::copy_n(in + row * shape.columns, shape.columns, &bytes[row * width]);
  }
  if (type == ElemType::int8) return Tensor::from_bytes(type, std::move(dims), std::move(bytes));
  std::vector<std::byte> pairs(blocks_in(size, 2));
  for (int64_t i = 0; i < size / 2; ++i) pairs[i] = bytes[2 * i] | bytes[2 * i + 1] << 4;
  if (size % 2) pairs.back() = bytes.back();
  return Tensor::from_bytes(type, std::move(dims), std::move(pairs));
}

}  // namespace onnxc::core::quantize
