// Rounds weights to small integers, called codes: weight = (code - zero point) * scale.
#pragma once

#include "quantize/kernels/moments.h"

namespace onnxc::core::quantize {

constexpr int64_t kInt4Block = 32;

enum class Grid : uint8_t {
  int8,  // From -127 to 127, with one scale for each row.
  // As int8, but no two codes of a row add up to more than 128 in magnitude. x86 without VNNI adds pairs of uint8 by
  // int8 products in 16 bits, which then cannot saturate, whichever columns the runtime pairs.
  pairable_int8,
  uint4,  // From 0 to 15, with a scale and a zero point for each kInt4Block columns of a row.
};

struct Scales {
  Floats scales;                     // [rows, blocks]
  std::vector<uint8_t> zero_points;  // The same for uint4; otherwise empty.
  bool fit_float16 = false;          // Every scale is a float16 number.
};

// The weights must be finite. For uint4, each block's range is the one with the least squared error.
Scales choose_scales(const Matrix& matrix, Grid grid);

using Codes = std::vector<int8_t>;  // [rows, columns]

// Without `feedback`, each weight goes to the nearest code.
Codes round_weights(const Matrix& matrix, Grid grid, const Scales& scales, const std::vector<Feedback>& feedback);

// Bias correction (Nagel, van Baalen, Blankevoort and Welling, 2019): by how much each row's mean result falls through
// rounding, for inputs whose channels have these means.
Floats mean_shortfall(const Matrix& matrix, const Scales& scales, const Codes& codes, const Floats& channel_means);

// Each row in the order [tap, channel].
Codes by_tap(const Codes& codes, const MatrixShape& shape);

// The codes as a tensor of int8, uint4, or uint8 holding pairs of uint4, laid out as `shape` says. If `dims` has room
// to spare, the rows are padded with zeros.
Tensor arrange(const Codes& codes, const MatrixShape& shape, ElemType type, Ints dims);

}  // namespace onnxc::core::quantize
