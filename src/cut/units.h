// The main graph as the partitioners see it: units that cannot be split, and the order among them.
//
// A unit is one node with its bodies, or several that are tied by a value that cannot be a model's input or output.
// Constant nodes belong to no unit, as each part gets its own copy. Nor do nodes that no output depends on.
#pragma once

#include <unordered_set>
#include <vector>

#include "cut/boundary.h"
#include "cut/view.h"

namespace onnxc::core {

struct Unit {
  std::vector<Node*> nodes;
  std::vector<int> readers;    // The units that read its results, each once. All come after this one.
  const Value* tie = nullptr;  // If there are several nodes, a value that keeps them together.
  bool is_constant = false;    // It depends on no input, as when it dequantizes a weight.
};

struct Units {
  // In the graph's order, except that a constant unit comes just before its first reader.
  std::vector<Unit> list;
  std::vector<int> by_node_id;  // -1 for a node in no unit.

  int size() const { return static_cast<int>(list.size()); }
};

// The values in `joined` tie their producers to their readers too.
Units find_units(const Graph& graph, BoundaryTypes& types, const std::unordered_set<const Value*>& joined = {});

// One view for each part, where `part_of` numbers the units' parts from 0 in an order in which they can run. Together
// the views take all the graph's inputs and give all its outputs.
std::vector<View> views_of_parts(Graph& graph, const Units& units, const std::vector<int>& part_of);

}  // namespace onnxc::core
