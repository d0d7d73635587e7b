// Replaces calls of model-local functions by their bodies.
#pragma once

#include <functional>

#include "ir/model.h"

namespace onnxc::core {

// Inlines every call of each function that `selected` accepts, also inside the functions that stay, and removes those
// functions. A body written for another opset is converted. Throws Error, before changing anything, on recursion or if
// the result would be too large. The caller legalizes.
void inline_functions(Model& model, const std::function<bool(const Function&)>& selected);

}  // namespace onnxc::core
