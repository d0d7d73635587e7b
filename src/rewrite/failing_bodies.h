// A body that must fail if it runs still loads, as long as the runtime's own inference cannot tell. So does a model
// that must fail unless the caller overrides a default. Simplifying what leads up to the failure, or declaring its
// shapes, could let the runtime tell, and refuse the whole model; so that is left as it is.
#pragma once

#include <vector>

#include "shape/fact_cache.h"

namespace onnxc::core {

class FrozenNodes {
 public:
  bool empty() const { return by_id_.empty(); }
  bool contains(const Node& node) const { return node.id() < by_id_.size() && by_id_[node.id()]; }
  void insert(const Node& node);

 private:
  std::vector<bool> by_id_;
};

// The nodes that must fail, and those that they depend on. A branch that is proved never to run does not count, as it
// is about to go.
FrozenNodes nodes_behind_failures(FactCache& cache);

}  // namespace onnxc::core
