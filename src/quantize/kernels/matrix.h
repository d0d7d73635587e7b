// A weight of any operator, seen as a matrix with one row for each output channel.
#pragma once

#include <functional>
#include <vector>

#include "ir/tensor.h"

namespace onnxc::core::quantize {

using Floats = std::vector<float>;

// Column c * taps + t holds tap t of input channel c of the row's group.
struct MatrixShape {
  int64_t rows = 0, columns = 0;
  int64_t taps = 1, groups = 1;
  bool is_transposed = false;  // Stored as [input channel, row, tap]. There is then one group.

  int64_t input_channels() const { return columns / taps * groups; }
  int64_t first_channel(int64_t row) const { return row / (rows / groups) * (columns / taps); }
  int64_t stored_index(int64_t row, int64_t column) const {
    return is_transposed ? (column / taps * rows + row) * taps + column % taps : row * columns + column;
  }
};

struct Matrix {
  Tensor tensor;
  MatrixShape shape;
  Floats channel_factors;  // If not empty, each weight is read times the factor of its input channel.
};

// Calls `visit` with a copy of each row, on all cores. The matrix never exists whole as floats.
void for_each_row(const Matrix& matrix, const std::function<void(int64_t row, float* weights)>& visit);

// A float tensor like matrix.tensor, with the channel factors applied and each row times its own, if there are any.
Tensor rescaled(const Matrix& matrix, const Floats& row_factors);

// Infinite if there is a NaN.
float largest_magnitude(const Matrix& matrix);

Floats floats_of(const Tensor& tensor);
Tensor tensor_of(ElemType type, Ints dims, const Floats& values);

}  // namespace onnxc::core::quantize
