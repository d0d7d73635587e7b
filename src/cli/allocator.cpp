// The command's allocator. Rewriting makes and drops millions of short lists, and a third of its time went to malloc.
// Small blocks are recycled by size and never returned to the system, which suits a process that does one job.
// The library leaves allocation to its host.
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

// Builds for debugging keep the allocator that their tools watch.
#ifdef NDEBUG

namespace {

// A block is a multiple of this, and starts with a header that holds its size in grains, or 0 if it came from malloc.
constexpr std::size_t kGrain = 16, kHeader = sizeof(std::size_t);
constexpr std::size_t kLargestGrains = 32, kChunkBytes = std::size_t{64} << 10;

struct Heap {
  std::array<void*, kLargestGrains + 1> recycled;
  std::byte* fresh;
  std::size_t fresh_bytes;
};
constinit thread_local Heap heap{};

std::byte* from_system(std::size_t bytes) {
  void* memory = bytes < kGrain ? nullptr : std::malloc(bytes);  // Less than a grain is a sum that wrapped round.
  if (!memory) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

void* with_header(std::byte* payload, std::size_t grains) {
  std::memcpy(payload - kHeader, &grains, kHeader);
  return payload;
}

}  // namespace

void* operator new(std::size_t bytes) {
  if (bytes > kLargestGrains * kGrain - kHeader) return with_header(from_system(bytes + kGrain) + kGrain, 0);
  const std::size_t grains = (bytes + kHeader + kGrain - 1) / kGrain;
  if (void* block = heap.recycled[grains]) {
    std::memcpy(&heap.recycled[grains], block, sizeof block);
    return block;
  }
  if (heap.fresh_bytes < grains * kGrain) {
    heap.fresh = from_system(kChunkBytes) + kGrain;
    heap.fresh_bytes = kChunkBytes - kGrain;
  }
  std::byte* payload = heap.fresh;
  heap.fresh += grains * kGrain;
  heap.fresh_bytes -= grains * kGrain;
  return with_header(payload, grains);
}

void operator delete(void* block) noexcept {
  if (!block) return;
  std::size_t grains = 0;
  std::memcpy(&grains, static_cast<std::byte*>(block) - kHeader, kHeader);
  if (grains == 0) return std::free(static_cast<std::byte*>(block) - kGrain);
  std::memcpy(block, &heap.recycled[grains], sizeof block);
  heap.recycled[grains] = block;
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

#endif
