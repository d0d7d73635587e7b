// Reads attributes with the defaults that the operator's schema gives, so that no reader repeats a default.
//
// None of these resolves a reference to a function's attribute: check Node::has_attribute_references() first.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace onnxc::core {

// The value that `name` has when a node of `op` omits it; null if the standard gives none. A version that lacks the
// attribute takes the default of the nearest one that has it, since operators gain attributes without changing what
// they did. Resize and RoiAlign did change: read their modes through ops/views.h.
const Attribute* default_attribute(Op op, int opset, std::string_view name);

// The attribute as written, or else its default. Without either, it is empty: zero, "" or a list of nothing.
const Attribute& attribute_or_default(const Node& node, std::string_view name);

inline int64_t int_attribute(const Node& node, std::string_view name) {
  return attribute_or_default(node, name).integer();
}
inline bool flag_attribute(const Node& node, std::string_view name) { return int_attribute(node, name) != 0; }
inline float float_attribute(const Node& node, std::string_view name) {
  return attribute_or_default(node, name).real();
}
inline std::string_view string_attribute(const Node& node, std::string_view name) {
  return attribute_or_default(node, name).string();
}

}  // namespace onnxc::core
