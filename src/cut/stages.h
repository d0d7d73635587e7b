// Divides a graph into a pipeline of stages of about equal load.
#pragma once

#include <vector>

#include "cut/units.h"

namespace onnxc::core {

// The stage of each unit; there must be at least `count` units. The load is the bytes of weights, or the arithmetic.
std::vector<int> plan_stages(const Units& units, BoundaryTypes& types, int count, bool by_flops);

}  // namespace onnxc::core
