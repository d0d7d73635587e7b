// Resize in every version from 10 on, read axis by axis.
#pragma once

#include "passes/opset/lowering.h"

namespace onnxc::core {

// The weight that cubic convolution with the coefficient `a` gives an element at this distance.
Value* cubic_filter(Lowering& cx, Value* distance, double a);

// The scales with which a Resize of opset 10 gives what the subject does. Refuses if there are none.
Value* resize_scales_in_opset_10(Lowering& cx);

// As Upsample where the opset has one that fits, and otherwise as one Gather, and one weighted sum, for each axis.
void expand_resize(Lowering& cx);

}  // namespace onnxc::core
