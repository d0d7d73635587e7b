// Replaces calls of model-local functions by their bodies.
#pragma once

#include <functional>

#include "ir/model.h"

namespace onnxc::core {

// Inlining may copy this many nodes, counting nested calls. Thirty functions that each call the next twice would ask
// for a billion.
constexpr int64_t kMaxInlinedNodes = 5'000'000;
// Of what unusually large nodes hold: long lists, strings and names, which each copy has to itself.
constexpr int64_t kMaxInlinedBytes = int64_t{256} << 20;

// Inlines every call of each function that `selected` accepts, also inside the functions that stay, and removes those
// functions. A body written for another opset is converted. Throws Error, before changing anything, on recursion or if
// the result would be too large. The caller legalizes.
void inline_functions(Model& model, const std::function<bool(const Function&)>& selected);

// Whether a standard operator in the body has another version in `opset` than in the function's own.
bool needs_conversion(const Function& function, int opset);

}  // namespace onnxc::core
