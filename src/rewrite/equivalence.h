// Whether two nodes, or two bodies, compute the same.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// What the schema gives an attribute that `node` omits; null if nothing.
const Attribute* attribute_default(const Node& node, std::string_view name);
bool is_default(const Node& node, const Attribute& attribute);

// The same operator on the same operands, in either order if it commutes, with attributes that are equal once defaults
// are filled in, and bodies that match node for node. Says nothing about random draws.
bool same_computation(const Node& a, const Node& b);
// Equal for nodes of the same computation.
uint64_t computation_hash(const Node& node);
// Node for node, reading the same outer values.
bool same_body(const Graph& a, const Graph& b);

}  // namespace onnxc::core
