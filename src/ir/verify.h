// Checks the IR's own invariants. A failure is a bug in onnxc, not in the user's model.
#pragma once

#include <string>

#include "ir/model.h"

namespace onnxc::core {

// The first broken invariant (order, scopes, use counts, erased producers), or "" if there is none.
std::string broken_invariant(const Model& model);

}  // namespace onnxc::core
