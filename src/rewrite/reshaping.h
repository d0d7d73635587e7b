// Finding the one node that gives a tensor another shape, with no shape computed at run time.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// A Reshape target, without allowzero, that is proved to turn `from` into `to` on every input. A -1 fails if the other
// entries multiply to 0; `proved_free_axis` is an axis for which they are known not to.
std::optional<Ints> constant_target(const std::optional<Shape>& from, const Shape& to, int proved_free_axis = -1);

struct Reshaping {
  Op op;      // Identity for no node at all, Squeeze, Unsqueeze, Flatten or Reshape.
  Ints list;  // The axes, the one axis or the target.
};
std::optional<Reshaping> plan_reshaping(const Rewriter& rw, const std::optional<Shape>& from, const Shape& to,
                                        int proved_free_axis = -1);
Value* emit_reshaping(Rewriter& rw, Value* data, const Reshaping& plan);

// Where a Reshape's target has its -1; -1 if it has none or is another operator.
int free_axis_of(const Rewriter& rw, const Node& node);

}  // namespace onnxc::core
