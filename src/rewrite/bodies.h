// Moving the contents of a body out in front of the node that owns it.
#pragma once

#include "rewrite/rewriter.h"

namespace onnxc::core {

// Copies `body` before the rewriter's position with `arguments` as its inputs, and returns its results.
Values inline_body(Rewriter& rw, const Graph& body, const Values& arguments);

}  // namespace onnxc::core
