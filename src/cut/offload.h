// Divides a graph between an accelerator and its host.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cut/units.h"

namespace onnxc::core {

struct Offload {
  std::vector<int> part_of;          // By unit. Parts are numbered in an order in which they can run.
  std::vector<bool> is_accelerated;  // By part.
  std::vector<std::pair<const Node*, std::string>> host_reasons;
};

// As few parts as there can be, unless `min_nodes` moves small accelerated parts to the host. A node with bodies is
// supported if it and all in them are; a call, if it is or all in its function are.
Offload plan_offload(const Units& units, const std::function<bool(const Node&)>& supports, int64_t min_nodes);

}  // namespace onnxc::core
