// A body that must fail if it runs still loads, as long as the runtime's own inference cannot tell. So does a model
// that must fail unless the caller overrides a default. Simplifying what leads up to the failure, or declaring its
// shapes, could let the runtime tell, and refuse the whole model; so that is left as it is.
#pragma once

#include <functional>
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

// Whether an If will be replaced by the branch that it takes, once its condition is known.
using WillResolve = std::function<bool(const Node& branching, const Facts& facts)>;

// The nodes that must fail or that ONNX's inference gets wrong, and those that they depend on. A branch that is about
// to go does not count.
FrozenNodes nodes_behind_failures(FactCache& cache, const WillResolve& will_resolve = {});

// Its stacks have the shapes that its body declares, which it may be unable to return if it ran.
bool is_idle_loop_with_false_rows(const Node& node, const Facts& facts);

// The inputs whose defaults ONNX's inference reads as if they were constants.
Values small_integer_defaults(const Graph& graph);

}  // namespace onnxc::core
