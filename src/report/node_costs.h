// The cost of each node at the sizes of one real run, for `profile` to show beside the measured times.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cost/node_cost.h"

namespace onnxc::core {

// For the nodes of the main graph, in order. `shapes` holds those of any of its inputs and results, by name; the rest
// are inferred from them.
std::vector<NodeCost> costs_at_shapes(const Model& model, const std::map<std::string, Ints>& shapes);

}  // namespace onnxc::core
