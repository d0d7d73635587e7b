// Gives bodies their constants back, after the rewriter has pooled them all in the outermost graph.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// A body that returned an outer constant would need an Identity.
void localize_returned_constants(Model& model);

// Moves each weight into the innermost body that holds all its readers. Some runtimes hand every outer value over on
// each entry to a body. Sound: every reader still sees the same tensor.
void localize_weights(Model& model);

}  // namespace onnxc::core
