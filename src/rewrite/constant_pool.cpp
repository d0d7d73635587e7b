#include "rewrite/constant_pool.h"

#include <algorithm>

#include "ir/walk.h"

namespace onnxc::core {
namespace {

constexpr int64_t kLeastGrowthLimit = 16 << 10;
constexpr int64_t kLargestSmallConstant = 2 * kLeastGrowthLimit;

}  // namespace

ConstantPool::ConstantPool(Graph& root) : root_(root) {
  for_each_graph(root, [&](Graph& graph) {
    graph.remove_unused_initializers();
    // Taking one in may add to the root's list.
    for (Value* value : Values(graph.initializers())) take_in(*value);
    for (Node& node : graph.nodes()) {
      if (!node.is(Op::Constant) || !node.output()) continue;
      take_in(*node.output());
      if (node.output()->is_unused()) node.erase();
    }
  });
}

// The entry is null if the pool has no such tensor yet.
Value*& ConstantPool::entry_for(const Tensor& tensor) {
  // Hashing a deferred tensor would compute it.
  if (tensor.storage()->recipe_depth() > 0) return unlisted_ = nullptr;
  const uint64_t hash = sample_hash(tensor);
  // Weights that agree on the sample must be compared whole, so only a few are.
  constexpr int kMaxComparisons = 8;
  auto [candidate, end] = by_hash_.equal_range(hash);
  for (int i = 0; candidate != end && i < kMaxComparisons; ++candidate, ++i) {
    if (identical(candidate->second->initializer(), tensor)) return candidate->second;
  }
  return by_hash_.emplace(hash, nullptr)->second;
}

Value* ConstantPool::get(Tensor tensor) {
  Value*& entry = entry_for(tensor);
  if (entry) return entry;
  if (tensor.byte_size() <= kLargestSmallConstant) small_bytes_ += tensor.byte_size();
  return entry = root_.add_initializer({}, std::move(tensor));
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
  Value*& entry = entry_for(tensor);
  if (!entry) {
    const bool in_place = value.is_initializer() && &value.graph() == &root_;
    entry = in_place ? &value : root_.add_initializer(value.name, tensor);
    (tensor.byte_size() > kLargestSmallConstant ? large_bytes_ : small_bytes_) += tensor.byte_size();
  }
  value.replace_uses_with(entry);
}

}  // namespace onnxc::core
