// Filling results in parallel, and recipes: tensors that are computed whenever they are read.
#include "eval/blocks.h"

#include <algorithm>

#include "eval/deferred.h"
#include "eval/strides.h"
#include "ir/elements.h"
#include "ir/streamed_storage.h"
#include "support/parallel.h"

namespace onnxc::core {
namespace {

// A recipe runs again at each read, so it only pays for results that would weigh on memory.
constexpr int64_t kMinDeferredBytes = int64_t{256} << 10;
constexpr int kMaxRecipeDepth = 4;

// The depth of a recipe for this result; 0 if it is to be computed now.
int depth_of_recipe(ElemType type, const Ints& dims, std::span<const Tensor> operands) {
  if (raw_byte_size(type, element_count(dims).value_or(0)) < kMinDeferredBytes) return 0;
  int depth = 1;
  for (const Tensor& operand : operands) {
    if (operand) depth = std::max(depth, operand.storage()->recipe_depth() + 1);
  }
  return depth > kMaxRecipeDepth ? 0 : depth;
}

void fill_range(ElemType type, const eval::Filler& filler, int64_t first, int64_t count, std::byte* out) {
  if (bit_width(type) <= 8) std::memset(out, 0, raw_byte_size(type, count));  // Packing reads the byte that it adds to.
  parallel_for((count + filler.block - 1) / filler.block, [&](int64_t block) {
    const int64_t done = block * filler.block;
    filler.fill(first + done, std::min(filler.block, count - done), out + raw_byte_size(type, done));
  });
}

class WholeRecipe final : public TensorStorage {
 public:
  WholeRecipe(std::function<Tensor()> compute, int depth) : compute_(std::move(compute)), depth_(depth) {}
  Bytes read() const override { return compute_().bytes(); }
  int recipe_depth() const override { return depth_; }

 private:
  std::function<Tensor()> compute_;
  int depth_;
};

class BlockRecipe final : public StreamedStorage {
 public:
  BlockRecipe(ElemType type, int64_t size, std::function<eval::Filler()> prepare, int depth)
      : type_(type), size_(size), prepare_(std::move(prepare)), depth_(depth) {}
  Bytes read() const override { return eval::filled(type_, {size_}, prepare_()).bytes(); }
  int recipe_depth() const override { return depth_; }

  // One buffer serves all batches: fresh pages for the whole result would cost more than computing it.
  void stream(const ByteSink& sink) const override {
    constexpr int64_t kLeastBatch = 8 * eval::kBlockElements;
    const eval::Filler filler = prepare_();
    const int64_t batch = std::min(size_, filler.block * std::max<int64_t>(worker_count(), kLeastBatch / filler.block));
    const auto buffer = eval::allocate_bytes(raw_byte_size(type_, batch));
    for (int64_t first = 0; first < size_; first += batch) {
      const int64_t count = std::min(batch, size_ - first);
      fill_range(type_, filler, first, count, buffer.get());
      sink({buffer.get(), static_cast<size_t>(raw_byte_size(type_, count))});
    }
  }

 private:
  ElemType type_;
  int64_t size_;
  std::function<eval::Filler()> prepare_;
  int depth_;
};

}  // namespace

std::shared_ptr<std::byte[]> eval::allocate_bytes(int64_t size) {
  return std::shared_ptr<std::byte[]>(new std::byte[size]);
}

Tensor eval::filled(ElemType type, Ints dims, const Filler& filler) {
  const int64_t size = product(dims), byte_size = raw_byte_size(type, size);
  const auto data = allocate_bytes(byte_size);
  fill_range(type, filler, 0, size, data.get());
  return Tensor::from_bytes(type, std::move(dims), Bytes{{data.get(), static_cast<size_t>(byte_size)}, data});
}

Tensor eval::deferred_blocks(ElemType type, Ints dims, std::span<const Tensor> operands,
                             std::function<Filler()> prepare) {
  const int depth = depth_of_recipe(type, dims, operands);
  if (depth == 0) return filled(type, std::move(dims), prepare());
  auto recipe = std::make_shared<BlockRecipe>(type, product(dims), std::move(prepare), depth);
  return {type, std::move(dims), std::move(recipe)};
}

Tensor deferred(ElemType type, Ints dims, std::span<const Tensor> operands, std::function<Tensor()> compute) {
  const int depth = depth_of_recipe(type, dims, operands);
  if (depth == 0) return compute();
  return {type, std::move(dims), std::make_shared<WholeRecipe>(std::move(compute), depth)};
}

}  // namespace onnxc::core
