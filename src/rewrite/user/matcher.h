// Finds a user's pattern in a graph, backwards from its last node.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rewrite/user/pattern.h"

namespace onnxc::core {

// One way in which a pattern lies on a graph.
struct Binding {
  // By the id of the pattern's value. Null for an input of the pattern that the model omits.
  std::map<uint32_t, Value*> values;
  // By variable. Empty for an attribute that the model omits and that has no default.
  std::map<std::string, std::optional<Attribute>> attributes;
  std::vector<Node*> nodes;  // Without the constants.

  Value* of(const Value* pattern_value) const;
};

// Offers each binding at `root` to `accept`, until it takes one. Operands that commute are tried in both orders.
// Says nothing of declared types, of other readers or of opsets.
std::optional<Binding> find_binding(const Pattern& pattern, Node& root,
                                    const std::function<bool(const Binding&)>& accept);

}  // namespace onnxc::core
