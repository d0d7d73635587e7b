// The weights that a node reads.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// Whether the value is the same on every run: a constant, or a sparse initializer that no caller can override.
bool is_weight(const Value& value);
// The weights and defaults that running `node` reads, in its bodies and functions too. One may be listed twice.
Values weights_read_by(const Node& node);
int64_t weight_bytes(const Value& weight);

}  // namespace onnxc::core
