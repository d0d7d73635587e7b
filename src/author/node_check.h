// The checks that the builder makes on each new node.
#pragma once

#include <optional>
#include <string>

#include "ops/schema.h"
#include "shape/facts.h"

namespace onnxc::core {

// These throw with the nearest name, or with the opset that has the operator.
Op require_operator(std::string_view domain, std::string_view name);
const Schema& require_schema(Op op, int opset);

// Infers the node's results, and says what is wrong with it, if anything.
std::optional<std::string> find_node_fault(const Node& node, Facts& facts);

}  // namespace onnxc::core
