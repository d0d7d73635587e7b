// A quantized unit is DequantizeLinear > operator > QuantizeLinear. Runtimes turn it into one integer kernel, but only
// if they see all of it.
#pragma once

#include <unordered_set>
#include <vector>

#include "cut/units.h"

namespace onnxc::core {

// Gives each unit of `graph` DequantizeLinear nodes of its own, so that a cut may pass between any two units. Returns
// the values inside the units.
std::unordered_set<const Value*> separate_quantized_units(Graph& graph);

// A runtime whose kernels are unsigned runs int8 units by converting each QuantizeLinear together with the
// DequantizeLinear that reads it. So where an int8 value would cross between parts, it crosses dequantized and is
// quantized again, which changes no number. The new nodes join the units that they serve.
void pair_signed_quantizers(Units& units, const std::vector<int>& part_of, BoundaryTypes& types);

}  // namespace onnxc::core
