// The places where a Transpose would come between nodes that are otherwise fused, by the rewriter or by a runtime.
#pragma once

#include "ir/graph.h"

namespace onnxc::core::layout {

// Whether `value` goes straight into or out of the operator of a DequantizeLinear > operator > QuantizeLinear unit.
bool is_inside_quantized_unit(const Value* value);
// Whether `value`, Transposes aside, joins a layer to its bias, scale, activation or padding.
bool is_inside_layer(const Value* value);

}  // namespace onnxc::core::layout
