// A body that must fail if it runs still loads, as long as the runtime's own inference cannot tell. Simplifying what
// leads up to it could let the runtime tell, and refuse the whole model; so that is left as it is.
#pragma once

#include <vector>

#include "shape/fact_cache.h"

namespace onnxc::core {

// By node id, those that a contradiction in a body depends on; empty if there is none. A branch that is proved never to
// run does not count, as it is about to go.
std::vector<bool> nodes_behind_failures(FactCache& cache);

}  // namespace onnxc::core
