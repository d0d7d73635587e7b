// Visiting nested graphs. Recursion follows nesting only, which the readers limit.
#pragma once

#include <string>

#include "ir/graph.h"

namespace onnxc::core {

// Calls `visit` on each node of `graph` in order and, before it, on the nodes of its bodies. `visit` may erase the node
// that it is given and insert before it.
template <class Visit>
void for_each_node(const Graph& graph, const Visit& visit) {
  for (Node& node : graph.nodes()) {
    if (node.has_subgraphs()) {
      for (const Graph* body : node.subgraphs()) for_each_node(*body, visit);
    }
    visit(node);
  }
}

// Calls `visit` on `graph`, then on every graph nested in it.
template <class Visit>
void for_each_graph(Graph& graph, const Visit& visit) {
  visit(graph);
  if (!graph.has_subgraphs()) return;
  for (const Node& node : graph.nodes()) {
    if (!node.has_subgraphs()) continue;
    for (Graph* body : node.subgraphs()) for_each_graph(*body, visit);
  }
}

// The inputs, initializers and results in `graph` and in every graph nested in it, outer ones first.
Values values_defined_under(Graph& graph);
// The values defined outside `graph` that it reads or returns at any depth, each once, in order of first use.
Values captured_values(const Graph& graph);
// The node's present inputs, then what its bodies capture. A value may be listed more than once.
Values values_read_by(const Node& node);
// The innermost graph that encloses both. They must have one root.
Graph& common_graph(Graph& a, const Graph& b);
// Whether a node placed just before `position` could read `value`.
bool is_visible_at(const Value& value, Node& position);

// The graphs that running `node` may run: its bodies and the body of the function that it calls, at any depth.
std::vector<const Graph*> graphs_run_by(const Node& node);

}  // namespace onnxc::core
