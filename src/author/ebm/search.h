// Finding the cells of many features at once, by a binary search whose every step is a few tensor operations.
#pragma once

#include <vector>

#include "author/builder.h"

namespace onnxc::core::ebm {

// `values` is double[features, N], with one ascending list of cuts for each row. Gives int32[features, N]: how many of
// its row's cuts each value has reached. NaN reaches none.
Value* count_cuts_reached(Builder& builder, Value* values, const std::vector<const std::vector<double>*>& cuts);

// int32[rows, 1], to be broadcast along the batch.
Value* int32_column(Builder& builder, const Ints& numbers);

}  // namespace onnxc::core::ebm
