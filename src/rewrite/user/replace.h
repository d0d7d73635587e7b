// Puts a rule's replacement where its pattern was found.
#pragma once

#include "rewrite/rewriter.h"
#include "rewrite/user/matcher.h"

namespace onnxc::core {

// Why the bound nodes cannot be replaced, or "" if they can.
std::string obstacle_to(const Pattern& pattern, const Binding& binding, const Facts& facts);

// Throws Error if the replacement cannot run there, or gives another type or shape than the pattern did.
void replace_binding(Rewriter& rw, const Pattern& pattern, const Binding& binding);

}  // namespace onnxc::core
