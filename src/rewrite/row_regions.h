// Finds the connected sets of nodes that treat their tensors as lists of rows, whatever the leading axes.
#pragma once

#include <vector>

#include "ir/graph.h"
#include "shape/facts.h"

namespace onnxc::core {

struct RowNode {
  Node* node;
  // The operands that hold one row for each row of the result; the others are shared by all.
  std::vector<int> row_inputs;
};
using RowRegion = std::vector<RowNode>;  // In the graph's order.

// Every tensor of rows in them has a rank of at least 2 and a last axis of a known size above 0.
std::vector<RowRegion> find_row_regions(const Graph& graph, const Facts& facts);

}  // namespace onnxc::core
