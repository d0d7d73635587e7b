// What a binding is judged by beyond its structure: the types that the pattern declares, and the user's conditions.
#pragma once

#include "rewrite/user/matcher.h"
#include "shape/facts.h"

namespace onnxc::core {

// The first of the pattern's values that is not proved to have the type that the pattern declares for it, or null.
const Value* mistyped_value(const Pattern& pattern, const Binding& binding, const Facts& facts);

// For a rule's conditions.
Match describe_binding(const Pattern& pattern, const Binding& binding, const Facts& facts);

}  // namespace onnxc::core
