// Chooses final names. Part of legalize().
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// Makes the names of values, and of nodes, unique across `root` and the graphs in it. Of those that clash the main
// graph's inputs and outputs win, then the first defined, outer graphs first. Ports take their value's name.
void make_names_unique(Graph& root);

}  // namespace onnxc::core
