// Turns an edited model into one that ONNX can spell. The writers take names as they stand, so every public call that
// edits a model ends with this.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// - Adds Identity where a graph returns an outer value or one value twice, or where an output's name cannot be its
//   value's. The main graph's inputs and outputs keep their names; other ports take their value's.
// - Gives every value a name that is unique across nested scopes, and makes node names unique, keeping those that do
// not
//   clash.
// - Turns initializers into Constant nodes in function bodies. Before IR version 4, does so in subgraphs too, and lists
//   those of the main graph as inputs.
// A second call changes nothing.
void legalize(Model& model);

// Forgets all value_info, which edits make stale. Inputs and outputs keep their declarations.
void drop_value_info(Model& model);

}  // namespace onnxc::core
