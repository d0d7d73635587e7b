// Finds and removes nodes whose results nothing reads.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// Whether the node can be erased: nothing reads its results, and it has no side effects. An unknown operator may be
// there for its side effects. A random draw that nobody reads changes no other draw.
bool is_dead(const Node& node);

// Erases the dead nodes of this graph, but not those inside its bodies. Returns whether there were any.
bool erase_dead_nodes(Graph& graph);
// The same at every depth, and then the initializers that nothing reads.
bool erase_dead_code(Graph& graph);

}  // namespace onnxc::core
