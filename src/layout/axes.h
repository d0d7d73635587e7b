// Short lists of axes, or of labels for axes, and the algebra of permutations.
#pragma once

#include <algorithm>
#include <optional>

#include "ir/tensor.h"

namespace onnxc::core::layout {

// As a permutation it reads like Transpose's `perm`.
using Axes = SmallVector<char8_t, 8>;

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

inline Axes& operator+=(Axes& axes, char8_t axis) {
  axes.push_back(axis);
  return axes;
}
inline Axes& operator+=(Axes& axes, const Axes& more) {
  axes.insert(axes.end(), more.begin(), more.end());
  return axes;
}
template <class Tail>
Axes operator+(Axes axes, const Tail& tail) {
  axes += tail;
  return axes;
}
// At most `count` of them, from the place `first` on.
inline Axes run_of(const Axes& axes, size_t first, size_t count = SIZE_MAX) {
  first = std::min(first, axes.size());
  return {axes.begin() + first, axes.begin() + first + std::min(count, axes.size() - first)};
}
// The place of the first one that is `among` these; past the end if none is.
inline size_t first_place(const Axes& axes, const Axes& among) {
  return std::ranges::find_first_of(axes, among) - axes.begin();
}
// Where `run` starts in `axes`, if it is there in one piece.
inline std::optional<size_t> place_of_run(const Axes& axes, const Axes& run) {
  const char8_t* found = std::search(axes.begin(), axes.end(), run.begin(), run.end());
  return found != axes.end() || run.empty() ? std::optional<size_t>(found - axes.begin()) : std::nullopt;
}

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
