// Turns an edited model into one that ONNX can spell. The writers take names as they stand, so every public call that
// edits a model ends with this.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// - Adds Identity where a graph returns an outer value or one value twice, or where an output's name cannot be its
//   value's. The main graph's inputs and outputs keep their names; other ports take their value's.
// - Makes the names of values, and of nodes, unique across nested scopes, keeping those that do not clash.
// - Turns initializers into Constant nodes in function bodies. Before IR version 4, does so in subgraphs too, and lists
//   those of the main graph as inputs.
// A second call changes nothing.
void legalize(Model& model);

}  // namespace onnxc::core
