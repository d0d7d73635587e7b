#include "quantize/kernels/matrix.h"

#include <bit>
#include <cmath>

#include "ir/elements.h"
#include "quantize/kernels/lanes.h"
#include "support/parallel.h"

namespace onnxc::core::quantize {
namespace {

// Enough that reading a transposed matrix uses whole cache lines.
constexpr int64_t kRowsAtOnce = 32;

void load_rows(const Matrix& matrix, const std::byte* data, int64_t first, int64_t count, float* out) {
  const MatrixShape& shape = matrix.shape;
  const ElemType type = matrix.tensor.type();
  if (!shape.is_transposed) return load_elements(type, data, first * shape.columns, count * shape.columns, out);
  Floats run(count * shape.taps);
  for (int64_t column = 0; column < shape.columns; column += shape.taps) {
    load_elements(type, data, shape.stored_index(first, column), count * shape.taps, run.data());
    for (int64_t tap = 0; tap < shape.taps; ++tap) {
      for (int64_t row = 0; row < count; ++row) out[row * shape.columns + column + tap] = run[row * shape.taps + tap];
    }
  }
}

}  // namespace

void for_each_row(const Matrix& matrix, const std::function<void(int64_t, float*)>& visit) {
  const MatrixShape& shape = matrix.shape;
  const Bytes bytes = matrix.tensor.bytes();
  parallel_for(blocks_in(shape.rows, kRowsAtOnce), [&](int64_t piece) {
    const int64_t first = piece * kRowsAtOnce, count = std::min(kRowsAtOnce, shape.rows - first);
    Floats rows(count * shape.columns);
    load_rows(matrix, bytes.view.data(), first, count, rows.data());
    for (int64_t row = first; row < first + count; ++row) {
      float* weights = &rows[(row - first) * shape.columns];
      if (!matrix.channel_factors.empty()) {
        const float* factor = &matrix.channel_factors[shape.first_channel(row)];
        for (int64_t column = 0; column < shape.columns; ++factor) {
          for (int64_t tap = 0; tap < shape.taps; ++tap) weights[column++] *= *factor;
        }
      }
      visit(row, weights);
    }
  });
}

Tensor rescaled(const Matrix& matrix, const Floats& row_factors) {
  Floats result(matrix.tensor.size());
  for_each_row(matrix, [&](int64_t row, const float* weights) {
    const float factor = row_factors.empty() ? 1 : row_factors[row];
    for (int64_t column = 0; column < matrix.shape.columns; ++column)
      result[matrix.shape.stored_index(row, column)] = weights[column] * factor;
  });
  return tensor_of(ElemType::float32, matrix.tensor.dims(), result);
}

float largest_magnitude(const Matrix& matrix) {
  // The order does not matter, so the rows are taken as they are stored.
  const MatrixShape& shape = matrix.shape;
  const MatrixShape stored = shape.is_transposed ? MatrixShape{shape.columns, shape.rows} : shape;
  Floats peaks(stored.rows);
  for_each_row({matrix.tensor, stored}, [&](int64_t row, const float* weights) {
    int32_t peak = 0;  // Magnitudes order as their bits do, with NaN last.
    for (int64_t i = 0; i < stored.columns; ++i) peak = std::max(peak, std::bit_cast<int32_t>(weights[i]) & INT32_MAX);
    peaks[row] = std::isnan(std::bit_cast<float>(peak)) ? INFINITY : std::bit_cast<float>(peak);
  });
  return *std::max_element(peaks.begin(), peaks.end());
}

Floats floats_of(const Tensor& tensor) {
  Floats values(tensor.size());
  load_elements(tensor.type(), tensor.bytes().view.data(), 0, tensor.size(), values.data());
  return values;
}

Tensor tensor_of(ElemType type, Ints dims, const Floats& values) {
  const auto count = static_cast<int64_t>(values.size());
  std::vector<std::byte> bytes(raw_byte_size(type, count));
  store_elements(type, bytes.data(), 0, count, values.data());
  return Tensor::from_bytes(type, std::move(dims), std::move(bytes));
}

}  // namespace onnxc::core::quantize
