// The command's allocator. Rewriting makes and drops millions of short lists, and then follows pointers all over them.
// Blocks are recycled by size and never returned to the system, which suits a process that does one job.
// The library leaves allocation to its host.
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "support/platform.h"

// Builds for debugging keep the allocator that their tools watch.
#ifdef NDEBUG

namespace {

// A block is a multiple of a grain, and starts with a header that holds its size class, or 0 if it came from malloc.
constexpr std::size_t kGrain = 16, kHeader = sizeof(std::size_t);
// Up to here each number of grains is a class. Above, each doubling has kSteps classes.
constexpr std::size_t kExactGrains = 32, kSteps = 8, kDoublings = 8;
constexpr std::size_t kLargestBlock = kExactGrains * kGrain << kDoublings;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

struct SizeClass {
  std::size_t index, bytes;
};

SizeClass class_of(std::size_t bytes) {
  const std::size_t grains = (bytes + kHeader + kGrain - 1) / kGrain;
  if (grains <= kExactGrains) return {grains, grains * kGrain};
  const std::size_t floor = std::bit_floor(grains - 1), step = floor / kSteps,
                    steps = (grains - floor + step - 1) / step;
  return {kExactGrains + std::countr_zero(floor / kExactGrains) * kSteps + steps, (floor + steps * step) * kGrain};
}

struct Heap {
  std::array<void*, kExactGrains + kDoublings * kSteps + 1> recycled;
  std::byte* fresh;
  std::size_t fresh_bytes, chunk_bytes;
};
constinit thread_local Heap heap{};

std::byte* from_system(std::size_t bytes) {
  void* memory = bytes < kGrain ? nullptr : std::malloc(bytes);  // Less than a grain is a sum that wrapped round.
  if (!memory) throw std::bad_alloc();
  if (bytes >= 2 * kHugePage) onnxc::core::prefer_huge_pages(memory, bytes);
  return static_cast<std::byte*>(memory);
}

void* with_header(std::byte* payload, std::size_t size_class) {
  std::memcpy(payload - kHeader, &size_class, kHeader);
  return payload;
}

// A short run stays in a first chunk of ordinary pages. Later ones are large enough for huge pages.
void add_chunk() {
  const bool is_first = heap.chunk_bytes == 0;
  heap.chunk_bytes = is_first ? 4 * kLargestBlock : 16 * kHugePage;
  std::byte* chunk = from_system(heap.chunk_bytes);
  const std::size_t skipped = (is_first ? 0 : (0 - reinterpret_cast<std::uintptr_t>(chunk)) % kHugePage) + kGrain;
  heap.fresh = chunk + skipped;
  heap.fresh_bytes = heap.chunk_bytes - skipped;
}

}  // namespace

void* operator new(std::size_t bytes) {
  if (bytes > kLargestBlock - kHeader) return with_header(from_system(bytes + kGrain) + kGrain, 0);
  const SizeClass size = class_of(bytes);
  if (void* block = heap.recycled[size.index]) {
    std::memcpy(&heap.recycled[size.index], block, sizeof block);
    __builtin_prefetch(heap.recycled[size.index]);
    return block;
  }
  if (heap.fresh_bytes < size.bytes) add_chunk();
  std::byte* payload = heap.fresh;
  heap.fresh += size.bytes;
  heap.fresh_bytes -= size.bytes;
  return with_header(payload, size.index);
}

void operator delete(void* block) noexcept {
  if (!block) return;
  std::size_t size_class = 0;
  std::memcpy(&size_class, static_cast<std::byte*>(block) - kHeader, kHeader);
  if (size_class == 0) return std::free(static_cast<std::byte*>(block) - kGrain);
  std::memcpy(block, &heap.recycled[size_class], sizeof block);
  heap.recycled[size_class] = block;
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

#endif
