// Spreading independent pieces of work over the cores.
#pragma once

#include <cstdint>
#include <functional>

namespace onnxc::core {

// How many threads parallel_for() uses at most.
int worker_count();

// Calls `work` once for each number below `count`, in any order, on this thread and on others that end before it
// returns. If a call throws, the rest are skipped and the exception arrives here.
void parallel_for(int64_t count, const std::function<void(int64_t)>& work);

}  // namespace onnxc::core
