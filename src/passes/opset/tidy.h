// Cleans up the nodes that a LoweringRule wrote, so that rules can be general and their results small.
#pragma once

#include <vector>

#include "passes/opset/lowering.h"

namespace onnxc::core {

// A null `before` is the start of the graph.
std::vector<Node*> nodes_between(Node* before, const Node& end);

// Folds and drops what it can between `before` and the subject, and keeps `results` up to date.
void tidy_new_nodes(Lowering& cx, Node* before, Values& results);

}  // namespace onnxc::core
