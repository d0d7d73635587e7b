// Ways to restate a node that a target does not take, besides the expansions of passes/expand.
#pragma once

#include "passes/opset/lowering.h"
#include "target/target.h"

namespace onnxc::core {

// Null if there is no way around `obstacle` here.
LoweringRule target_lowering(const Node& node, Obstacle obstacle, const Target& target, const FactOf& fact);

// Null for an operator that has none.
LoweringRule contrib_lowering(const Node& node);

}  // namespace onnxc::core
