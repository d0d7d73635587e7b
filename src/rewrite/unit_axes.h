// Following an axis through a reshape.
#pragma once

#include <optional>

#include "shape/expr.h"

namespace onnxc::core {

// Where `axis` of `from` lies in `to`, if the two differ only in axes of size 1 and it is not one of those.
std::optional<int> axis_after_unit_reshape(const Shape& from, int axis, const Shape& to);

}  // namespace onnxc::core
