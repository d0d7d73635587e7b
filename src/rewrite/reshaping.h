// How two shapes of one tensor relate, and the one node that leads from one to the other with no computed shape.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// A Reshape target, without allowzero, that is proved to turn `from` into `to` on every input. A -1 fails if the other
// entries multiply to 0; `proved_free_axis` is an axis for which they are known not to.
std::optional<Ints> constant_target(const std::optional<Shape>& from, const Shape& to, int proved_free_axis = -1);
// The axis at which Flatten is proved to turn `from` into `to`.
std::optional<int64_t> flatten_axis(const Shape& from, const Shape& to);

struct Reshaping {
  Op op;      // Identity for no node at all, Squeeze, Unsqueeze, Flatten or Reshape.
  Ints list;  // The axes, the one axis or the target.
};
std::optional<Reshaping> plan_reshaping(const Rewriter& rw, const std::optional<Shape>& from, const Shape& to,
                                        int proved_free_axis = -1);
Value* emit_reshaping(Rewriter& rw, Value* data, const Reshaping& plan);

// Where a Reshape's target has its -1; -1 if it has none or is another operator.
int free_axis_of(const Rewriter& rw, const Node& node);
// Where `axis` of `from` lies in `to`, if the two differ only in axes of size 1 and it is not one of those.
std::optional<int> axis_after_unit_reshape(const Shape& from, int axis, const Shape& to);

}  // namespace onnxc::core
