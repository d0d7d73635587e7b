// Resize in every version from 10 on, read axis by axis.
#pragma once

#include "passes/opset/lowering.h"

namespace onnxc::core {

// The scales with which a Resize of opset 10 gives what the subject does. Refuses if there are none.
Value* resize_scales_in_opset_10(Lowering& cx);

// As Upsample where the opset has one that fits, and otherwise as one Gather, and one weighted sum, for each axis.
void expand_resize(Lowering& cx);

}  // namespace onnxc::core
