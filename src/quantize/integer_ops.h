// What the operators without weights do to a tensor of 8-bit integers.
#pragma once

#include "ir/graph.h"
#include "quantize/kernels/channels.h"

namespace onnxc::core::quantize {

// The result of the Relu, or Clip from 0, that alone reads `value`; otherwise `value`. Quantizing to a range that
// starts at 0 does such a node's work.
Value* after_clamp(Value* value);

// The operands that are quantized when `node` runs on integers between two layers; none if it cannot.
Values integer_operands(const Node& node);
// Whether such a node only picks elements, so that its result keeps its operand's scale.
bool keeps_scale(const Node& node);

// Beyond this range, the readers of `value` give what they give at its ends.
Range useful_range(const Value* value);

}  // namespace onnxc::core::quantize
