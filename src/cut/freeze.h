// Turns inputs into constants.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// Numbers take the input's type, and a scalar or a flat list takes its shape. Throws Error if `content` does not fit.
void freeze_input(Value& input, const Tensor& content);

// Takes the initializers out of the main graph's inputs, which makes them constants.
void make_defaults_constant(Model& model);

}  // namespace onnxc::core
