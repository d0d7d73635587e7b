// The optimizer's pipeline: inlining, conversion, rules and layouts, in order.
#pragma once

#include "ir/model.h"
#include "onnxc/optimize.h"

namespace onnxc::core {

// Leaves the model legalized. Throws UsageError on the name of an unknown rule.
// Returns warnings.
std::vector<Diagnostic> run_optimizer(Model& model, const OptimizeOptions& options, OptimizeReport& report);

std::vector<RuleInfo> list_rules();
PassList list_passes();

}  // namespace onnxc::core
