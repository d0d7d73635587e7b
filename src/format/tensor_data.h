// Questions about where a tensor's data lies. None of them reads the weights.
#pragma once

#include <string>

#include "ir/model.h"

namespace onnxc::core {

// Why the data cannot be read, as a phrase to follow the tensor's name, or "" if it can: "holds 3 values, but its shape
// [2,2] needs 4". Covers invalid dims, wrong sizes, missing or short data files and paths that leave the folder.
std::string data_fault(const Tensor& tensor);

// The data file as the model names it, or "" if the tensor is not external.
std::string external_location(const Tensor& tensor);

}  // namespace onnxc::core
