// Chooses a model's IR version. Old runtimes reject a newer one than they know, whatever the model holds.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// The lowest that has the model's opsets, types and fields. Metadata does not count, as older readers skip it.
void set_lowest_ir_version(Model& model);

}  // namespace onnxc::core
