// The arithmetic and the memory that a run needs.
#pragma once

#include "onnxc/info.h"
#include "shape/facts.h"

namespace onnxc::core {

// Fills the MACs, the peak and `not_counted`. `facts` has inferred the model, whose calls should be inlined.
void add_costs(const Model& model, const Facts& facts, ModelInfo& info);

}  // namespace onnxc::core
