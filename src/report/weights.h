// Describes and compares the tensors and attributes that a model stores.
#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace onnxc::core {

// "float[3,4]", and "int64[2] {1,2}" if it is short.
std::string brief_text(const Tensor& tensor);
std::string brief_text(const Attribute& attribute);

// How the second differs, as in "1 -> 2" or "3 of 12 elements differ, by up to 0.5"; nothing if it does not. Bodies are
// only counted.
std::optional<std::string> difference_of(const Tensor& before, const Tensor& after);
std::optional<std::string> difference_of(const SparseTensor& before, const SparseTensor& after);
std::optional<std::string> difference_of(const Attribute& before, const Attribute& after);

}  // namespace onnxc::core
