// The second moments of a layer's input, and the rounding order and error feedback that follow from them.
//
// The method is GPTQ (Frantar, Ashkboos, Hoefler and Alistarh, 2022): columns are rounded one by one, and each error is
// made up for in the columns that remain, as far as their inputs are correlated. Only correlations within a block of
// columns are kept, so time and memory grow with the number of columns, not with its square.
#pragma once

#include "quantize/kernels/matrix.h"

namespace onnxc::core::quantize {

constexpr int64_t kMomentBlock = 256;

struct Moments {
  int64_t count = 0;  // Of input vectors.
  // For each column, the sums of its products with the columns of its block, up to itself: [columns, kMomentBlock].
  Floats sums;

  // Samples some of the vectors that a layer multiplies by its rows. `dims` is [batch, channels, spatial...] for a
  // convolution; for a matrix product it is [rows, columns], and there is no kernel.
  void add(const float* input, const Ints& dims, const Ints& kernel, const Ints& dilations);
};

// For one block of columns.
struct Feedback {
  std::vector<int> order;  // The columns with the strongest inputs come first, while most others can still make up.
  // Square, in that order: the share of the error at step i that is taken from the weight of each later step.
  Floats shares;
};

// `divisors` has one entry for each column: what its input has been divided by since the moments were taken.
std::vector<Feedback> plan_feedback(const Moments& moments, const Floats& divisors);

}  // namespace onnxc::core::quantize
