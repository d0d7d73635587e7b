// Restores topological order.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace onnxc::core {

struct SortResult {
  bool reordered = false;
  std::vector<Node*> cycle;  // If there is one: each node reads the next one's output, and the last the first's.
};

// Sorts `graph` and every graph in it, stably, counting what bodies read. Stops at the first cycle.
SortResult sort_nodes(Graph& graph);

}  // namespace onnxc::core
