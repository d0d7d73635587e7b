// Optimizes models of opsets 1 to 6. The rules know only NumPy's broadcasting, so such a model visits opset 7 and
// returns.
#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "onnxc/optimize.h"

namespace onnxc::core {

// An optimized copy in the model's own opset. Null if the model is not that old, if the options move it to another
// opset anyway, or if it cannot make the round trip; `report` and `warnings` are then untouched.
std::unique_ptr<Model> optimize_in_newer_opset(const Model& model, const OptimizeOptions& options,
                                               OptimizeReport& report, std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
