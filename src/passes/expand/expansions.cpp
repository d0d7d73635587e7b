#include "passes/expand/expansions.h"

#include <array>

namespace onnxc::core {

const Expansion* find_expansion(Op op) {
  static const auto by_op = [] {
    std::array<const Expansion*, kOpCount> all{};
    for (const std::span<const Expansion> table :
         {elementwise_expansions(), reduction_expansions(), normalization_expansions(), product_expansions(),
          attention_expansions(), movement_expansions(), generator_expansions(), quantization_expansions()}) {
      for (const Expansion& expansion : table) all[static_cast<size_t>(expansion.op)] = &expansion;
    }
    return all;
  }();
  return by_op[static_cast<size_t>(op)];
}

Ints axis_range(int64_t first, int64_t end) {
  constexpr int64_t kMostAxes = 1024;
  if (end - first > kMostAxes) refuse("its axis is out of range");
  Ints axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Ints moving_axis(int rank, int64_t from, int64_t to) {
  if (rank == 0) refuse("its input has no axes");
  Ints permutation = axis_range(0, rank);
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return permutation;
}

}  // namespace onnxc::core
