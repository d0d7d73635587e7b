// The cost model: what running one node takes, for any operator. Unknown sizes count as kTypicalSize.
#pragma once

#include "shape/facts.h"

namespace onnxc::core {

struct NodeCost {
  double operations = 0;    // A multiply-accumulate counts as two.
  double bytes_moved = 0;   // Read and written, weights included.
  double weight_bytes = 0;  // Each weight counts once, however often it is read.
};

// An If costs as much as its costlier branch, and a loop as all its trips.
NodeCost cost_of(const Node& node, const Facts& facts);

}  // namespace onnxc::core
