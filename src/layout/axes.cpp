#include "layout/axes.h"

#include <algorithm>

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
  std::erase_if(axes, [&](char8_t axis) { return includes(dropped, axis); });
  return axes;
}

Axes sorting(const Axes& labels, const Axes& order) {
  Axes permutation;
  for (const char8_t label : order) {
    for (int axis = 0; axis < length_of(labels); ++axis) {
      if (labels[axis] == label) permutation += as_axis(axis);
    }
  }
  return permutation;
}

Axes imposed(Axes order, const Axes& part) {
  Axes distinct;
  for (const char8_t label : part) {
    if (!includes(distinct, label)) distinct += label;
  }
  size_t next = 0;
  for (char8_t& label : order) {
    if (includes(distinct, label)) label = distinct[next++];
  }
  return order;
}

}  // namespace onnxc::core::layout
