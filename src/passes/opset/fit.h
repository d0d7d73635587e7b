// What the schemas alone say about whether a node fits another version of its operator.
#pragma once

#include <string>

#include "passes/opset/lowering.h"

namespace onnxc::core {

// Drops the attributes that `to` lacks if they have their default, and the outputs that it lacks if nothing needs
// them. Refuses anything else that does not fit, types aside.
void fit_signature(Node& node, const Schema& from, const Schema& to, const Converter& converter);

// Why `schema` does not admit the node's types; empty if it does, as far as they are known.
std::string type_misfit(const Node& node, const Schema& schema, const Knowledge& knowledge);

// For such a misfit, or a type that the runtime lacks: a rule that gets the same results through other types, or null.
LoweringRule retyping_rule(const Node& node, const Schema& schema, const Converter& converter);

}  // namespace onnxc::core
