// Estimates for balancing stages. A dimension that is not a number counts as 32.
#pragma once

#include "cut/boundary.h"

namespace onnxc::core {

// The weights and defaults that running `node` reads, in its bodies and functions too. One may be listed twice.
Values weights_read_by(const Node& node);
int64_t weight_bytes(const Value& weight);

double estimated_bytes(const Fact& fact);
// A body counts as run once.
double estimated_flops(const Node& node, BoundaryTypes& types);

}  // namespace onnxc::core
