#include "rewrite/constant_pool.h"

#include <algorithm>

#include "ir/walk.h"

namespace onnxc::core {
namespace {

constexpr int64_t kLeastGrowthLimit = 16 << 10;
constexpr int64_t kLargestSmallConstant = 2 * kLeastGrowthLimit;

}  // namespace

ConstantPool::ConstantPool(Graph& root, Start start) : root_(root), by_hash_(root.initializers().size()) {
  if (start == Start::empty) return;
  for_each_graph(root, [&](Graph& graph) {
    // Taking one in may add to the root's list.
    for (Value* value : Values(graph.initializers())) take_in(*value);
  });
}

void ConstantPool::take_in_constant_nodes() {
  for_each_node(root_, [&](Node& node) {
    if (!node.is(Op::Constant) || !node.output()) return;
    take_in(*node.output());
    if (node.output()->is_unused()) node.erase();
  });
}

ConstantPool::Lookup ConstantPool::look_up(const Tensor& tensor) const {
  // Hashing a deferred tensor would compute it.
  if (tensor.is_deferred()) return {};
  // Weights that agree on the sample take consecutive keys. They must be compared whole, so past a few
  // the newest takes the last key.
  constexpr uint64_t kMaxComparisons = 8;
  const uint64_t hash = sample_hash(tensor);
  for (uint64_t i = 0; i < kMaxComparisons; ++i) {
    Value* candidate = by_hash_.find(hash + i);
    if (!candidate) return {nullptr, hash + i};
    if (identical(candidate->initializer(), tensor)) return {candidate};
  }
  return {nullptr, hash + kMaxComparisons - 1};
}

Value* ConstantPool::get(Tensor tensor) {
  const Lookup found = look_up(tensor);
  if (found.twin) return found.twin;
  if (tensor.byte_size() <= kLargestSmallConstant) small_bytes_ += tensor.byte_size();
  Value* added = root_.add_initializer({}, std::move(tensor));
  if (found.free_key) by_hash_.note(*found.free_key, added);
  return added;
}

// Thousands of modest folds add up. The ceiling is on what the model holds, not on what this run added, so that a
// second run stops at the same place.
int64_t ConstantPool::growth_limit() const {
  constexpr int64_t kSmallConstantsCeiling = 64 << 20, kGrowthLimitAtCeiling = 512;
  if (small_bytes_ > kSmallConstantsCeiling) return kGrowthLimitAtCeiling;
  return std::max(kLeastGrowthLimit, large_bytes_ / 512);
}

void ConstantPool::take_in(Value& value) {
  const Tensor tensor = value.is_unused() ? Tensor() : value.constant();
  if (!tensor) return;
  const Lookup found = look_up(tensor);
  if (found.twin) return value.replace_uses_with(found.twin);
  const bool in_place = value.is_initializer() && &value.graph() == &root_;
  Value* pooled = in_place ? &value : root_.add_initializer(value.name, tensor);
  if (found.free_key) by_hash_.note(*found.free_key, pooled);
  const int64_t bytes = tensor.byte_size();
  (bytes > kLargestSmallConstant ? large_bytes_ : small_bytes_) += bytes;
  value.replace_uses_with(pooled);
}

}  // namespace onnxc::core
