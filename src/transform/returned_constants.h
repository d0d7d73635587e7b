// Gives a body its own copy of a constant that it returns.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// A body that returned an outer constant would need an Identity.
void localize_returned_constants(Model& model);

}  // namespace onnxc::core
