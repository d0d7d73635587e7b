// Results that are computed block by block: on all cores, and straight into a file without ever existing whole.
#pragma once

#include <functional>

#include "eval/kernel.h"

namespace onnxc::core::eval {

// Blocks of about this many elements stay in a core's cache.
constexpr int64_t kBlockElements = int64_t{1} << 17;

// Memory that nothing has written to yet: clearing a large result first would cost a pass over it.
std::shared_ptr<std::byte[]> allocate_bytes(int64_t size);

// Computes any block of a result, on any thread. It holds what it needs of the operands.
struct Filler {
  // Writes `count` elements, starting with element `first` of the result, to `out` as raw data.
  std::function<void(int64_t first, int64_t count, std::byte* out)> fill;
  int64_t block = kBlockElements;  // For a packed type, a multiple of 8.
};

Tensor filled(ElemType type, Ints dims, const Filler& filler);
// As deferred() in deferred.h: `prepare` reads the operands, each time that the result is read, and must not fail.
Tensor deferred_blocks(ElemType type, Ints dims, std::span<const Tensor> operands, std::function<Filler()> prepare);

}  // namespace onnxc::core::eval
