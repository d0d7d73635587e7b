// Writes the sizes that a user gives into a model's declarations.
#pragma once

#include "ir/model.h"
#include "onnxc/inputs.h"

namespace onnxc::core {

// Throws Error on a contradiction or an unknown name.
void bind_sizes(Model& model, const InputSizes& sizes);

}  // namespace onnxc::core
