#include "layout/axes.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace onnxc::core::layout {

Axes axis_range(int first, int end) {
  Axes axes;
  for (int axis = first; axis < end; ++axis) axes += as_axis(axis);
  return axes;
}

bool is_ascending(const Axes& axes) { return std::is_sorted(axes.begin(), axes.end()); }

Axes inverse(const Axes& permutation) {
  Axes result = permutation;
  for (int i = 0; i < length_of(permutation); ++i) result[permutation[i]] = as_axis(i);
  return result;
}

Axes without(Axes axes, const Axes& dropped) {
  if (dropped.empty()) return axes;
  erase_if(axes, [&](char8_t axis) { return includes(dropped, axis); });
  return axes;
}

Axes sorting(const Axes& labels, const Axes& order) {
  Axes permutation = labels;
  char8_t *const first = permutation.data(), *next = first;
  const std::span<const char8_t> given = labels;
  for (const char8_t label : order) {
    for (size_t axis = 0; axis < given.size(); ++axis) {
      if (given[axis] == label) *next++ = as_axis(static_cast<int64_t>(axis));
    }
  }
  permutation.resize(next - first);
  return permutation;
}

Axes imposed(Axes order, const Axes& part) {
  std::bitset<256> is_moved;
  std::array<char8_t, 256> distinct;
  size_t count = 0, next = 0;
  for (const char8_t label : part) {
    if (!is_moved[label]) distinct[count++] = label;
    is_moved[label] = true;
  }
  for (char8_t& label : order) {
    if (is_moved[label]) label = distinct[next++];
  }
  return order;
}

}  // namespace onnxc::core::layout
