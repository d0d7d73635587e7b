// The places where a Transpose would come between nodes that are otherwise fused, by the rewriter or by a runtime.
#pragma once

#include "ir/graph.h"

namespace onnxc::core::layout {

// Whether `value` goes straight into or out of the operator of a DequantizeLinear > operator > QuantizeLinear unit.
bool is_inside_quantized_unit(const Value* value);

// Whether `value` goes straight from a QuantizeLinear to a DequantizeLinear. A runtime whose integer kernels take only
// uint8 converts an int8 value where it finds such a pair.
bool is_inside_quantizing_pair(const Value* value);
// Whether `value`, Transposes aside, joins a layer to its bias, scale, activation or padding.
bool is_inside_layer(const Value* value);

}  // namespace onnxc::core::layout
