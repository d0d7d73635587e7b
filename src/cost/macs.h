// Multiply-accumulates of one node.
#pragma once

#include <optional>

#include "shape/facts.h"

namespace onnxc::core {

// 0 for an operator that is no matrix product, convolution, recurrence or attention. Nothing if a shape that is needed
// is unknown.
std::optional<Expr> macs_of(const Node& node, const Facts& facts);

// Whether the operator is one of which it is known how much it multiplies.
bool has_known_macs(const Node& node);

}  // namespace onnxc::core
