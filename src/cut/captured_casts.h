// The reference runtime removes Casts that lead from an input back to its type, and forgets to tell the bodies that
// read their result. Behind a node the same Casts are harmless, so a cut can bring this about.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// Has such bodies read the input itself.
// Sound: every type on the way holds each value of the input's type.
void bypass_captured_casts(Graph& piece);

}  // namespace onnxc::core
