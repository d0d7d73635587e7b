// Short lists of axes, or of labels for axes, and the algebra of permutations.
#pragma once

#include <string>

#include "ir/tensor.h"

namespace onnxc::core::layout {

// A string, because those of this length need no allocation. As a permutation it reads like Transpose's `perm`.
using Axes = std::u8string;

constexpr int kMaxRank = 32;     // Tensors of higher rank keep their layout.
constexpr char8_t kUnit = 0xFF;  // Stands for any axis of size 1.

inline char8_t as_axis(int64_t axis) { return static_cast<char8_t>(axis); }
inline int length_of(const Axes& axes) { return static_cast<int>(axes.size()); }
// -1 if it is not there.
inline int position_of(const Axes& axes, int64_t axis) {
  for (int i = 0; i < length_of(axes); ++i) {
    if (axes[i] == as_axis(axis)) return i;
  }
  return -1;
}
inline bool includes(const Axes& axes, int64_t axis) { return position_of(axes, axis) >= 0; }
inline Ints to_ints(const Axes& axes) { return {axes.begin(), axes.end()}; }
inline Axes to_axes(const Ints& axes) { return {axes.begin(), axes.end()}; }

// `first`, `first` + 1, ..., `end` - 1.
Axes axis_range(int first, int end);
bool is_ascending(const Axes& axes);
Axes inverse(const Axes& permutation);
Axes without(Axes axes, const Axes& dropped);
// The permutation that puts axes with these `labels` in the `order` of labels. Axes of one label keep their order.
Axes sorting(const Axes& labels, const Axes& order);
// `order`, with the labels that `part` has rearranged as there, among the places that they held.
Axes imposed(Axes order, const Axes& part);

// For a shape, the shape after the Transpose. For a permutation, the two Transposes as one.
template <class List>
List permuted(const List& list, const Axes& permutation) {
  List result = list;
  for (size_t i = 0; i < permutation.size(); ++i) result[i] = list[permutation[i]];
  return result;
}

}  // namespace onnxc::core::layout
