#include "rewrite/unit_axes.h"

namespace onnxc::core {

std::optional<int> axis_after_unit_reshape(const Shape& from, int axis, const Shape& to) {
  std::optional<int> found;
  for (int i = 0, j = 0;; ++i, ++j) {
    while (i < std::ssize(from) && from[i] == 1) ++i;
    while (j < std::ssize(to) && to[j] == 1) ++j;
    if (i == std::ssize(from) && j == std::ssize(to)) return found;
    if (i == std::ssize(from) || j == std::ssize(to) || from[i] != to[j]) return std::nullopt;
    if (i == axis) found = j;
  }
}

}  // namespace onnxc::core
