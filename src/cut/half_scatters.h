// A runtime without a kernel for a float16 scatter that accumulates runs it only between nodes that it computes in
// float.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// Puts Casts around each such scatter that a cut from `whole` has left at the border of `piece`.
void widen_scatters_at_cut(Model& piece, const Graph& whole);

}  // namespace onnxc::core
