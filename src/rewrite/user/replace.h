// Puts a rule's replacement where its pattern was found.
#pragma once

#include "rewrite/user/matcher.h"
#include "shape/facts.h"

namespace onnxc::core {

// Why the bound nodes cannot be replaced, or "" if they can.
std::string obstacle_to(const Pattern& pattern, const Binding& binding, const Facts& facts);

// Returns the first node that has not been examined since: the replacement's first, or else the one after the pattern.
// Throws Error if the replacement cannot run there, or gives another type or shape than the pattern did.
Node* replace_binding(const Pattern& pattern, const Binding& binding, Facts& facts);

}  // namespace onnxc::core
