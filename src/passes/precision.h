// Moves a model's weights and computation from float to half precision.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "target/target.h"

namespace onnxc::core {

struct PrecisionOptions {
  ElemType type = ElemType::float16;    // Or bfloat16.
  bool convert_io = false;              // Otherwise inputs and outputs stay float.
  std::vector<std::string> keep_float;  // Operators, or nodes by their names or those of their results.
  // Keep every type float, and round with a pair of Casts wherever the result would be in half precision. Any runtime
  // then computes what one does that really has the type.
  bool simulate = false;
  const Target* target = &Target::portable();
};

// Returns a warning for each weight that leaves the range of the type; it stays float, with what depends on its size.
// A function that is called with different precisions is copied. The caller legalizes.
std::vector<Diagnostic> convert_precision(Model& model, const PrecisionOptions& options);

}  // namespace onnxc::core
