// Nodes whose results are about to be ranked or quantized. Rounding those would not add a small error, but now and then
// select another element or another step.
#pragma once

#include <unordered_set>

#include "ir/graph.h"
#include "passes/opset/knowledge.h"

namespace onnxc::core {

// At any depth of `graph`: TopK, NonMaxSuppression and QuantizeLinear, and what computes their floats from the last
// heavy operator on. A heavy operator that stands between two quantizations is included, with all before it, as a
// runtime computes it in integers only if no Cast comes between.
std::unordered_set<const Node*> nodes_before_thresholds(const Graph& graph, const Knowledge& knowledge);

}  // namespace onnxc::core
