// Finds the nodes whose results feed a step or an angle. Rounding those would not add a small relative error: it would
// select another element or another integer, or turn the angle.
#pragma once

#include <unordered_set>

#include "ir/graph.h"
#include "passes/opset/knowledge.h"

namespace onnxc::core {

// At any depth of `graph`: the nodes that rank, quantize, round to integers, sample at coordinates or take a sine, and
// those that compute their float operands since the last heavy operator. A heavy operator between two quantizations is
// included, with all before it, because a runtime computes it in integers only if no Cast comes between.
std::unordered_set<const Node*> nodes_before_thresholds(const Graph& graph, const Knowledge& knowledge);

}  // namespace onnxc::core
