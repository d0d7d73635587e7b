// View: some nodes of one graph, and the values that cross their border. It points into the model and copies nothing.
#pragma once

#include <unordered_set>
#include <vector>

#include "cost/weights.h"
#include "ir/model.h"

namespace onnxc::core {

struct View {
  Graph* graph = nullptr;
  std::vector<Node*> nodes;  // In the graph's order.
  // Of this graph. One that has a default is among the initializers too, unless it is to be an input only.
  Values inputs;
  Values outputs;
  // What it reads of this graph's initializers, and of the Constant nodes that are not among `nodes`.
  Values initializers;
  // What it reads, at any depth, of the graphs around this one; in order of first use.
  Values outer_values;
};

View view_of_graph(Graph& graph);
// Its outputs are the results that other nodes read or the graph returns. Constants never cross: readers have their
// own.
View view_of_nodes(Graph& graph, std::vector<Node*> nodes);
// Adds `value` to the outputs of `view`, and what it needs to the rest, unless it is there already.
void add_output(View& view, Value* value);

// The nodes of `graph` that `outputs` depend on, in order, without looking behind the values in `given`.
std::vector<Node*> nodes_needed_for(const Graph& graph, const Values& outputs,
                                    const std::unordered_set<const Value*>& given = {});

}  // namespace onnxc::core
