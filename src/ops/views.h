// Reads a node's parameters whichever form its opset gives them, attribute or constant input.
// Each returns nothing when a parameter is only known at run time, or is malformed.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace onnxc::core {

// The elements of a constant integer or boolean tensor; nothing for a null `value`.
std::optional<Ints> constant_ints(const Value* value);
// The only element of a constant numeric tensor of any rank.
std::optional<double> constant_scalar(const Value* value);

// `axis` counted from the front; nothing if it is out of range.
std::optional<int> normalize_axis(int64_t axis, int rank);
// The same for several, in their order; nothing if one repeats.
std::optional<Ints> normalize_axes(Ints axes, int rank);

// The `axes` of Squeeze, Unsqueeze or a reduction, as written; empty when omitted.
std::optional<Ints> axes_of(const Node& node);
// The axes that a reduction of a rank-`rank` input really reduces, ascending: empty only if it reduces none.
std::optional<Ints> reduced_axes(const Node& node, int rank);
// The permutation of a Transpose, checked. `rank` is needed when the attribute is omitted.
std::optional<Ints> permutation_of(const Node& node, std::optional<int> rank);

// Four lists of one length, with defaults filled in. Axes are as written, so may be negative.
struct SliceParameters {
  Ints starts, ends, axes, steps;
};
std::optional<SliceParameters> slice_of(const Node& node);

// A Pad's amounts for every axis: all beginnings, then all ends.
std::optional<Ints> pads_of(const Node& node, int rank);
// The number that a constant-mode Pad fills with.
std::optional<double> pad_value_of(const Node& node);

// A missing bound is infinite.
struct ClipBounds {
  double low, high;
};
std::optional<ClipBounds> clip_bounds_of(const Node& node);

}  // namespace onnxc::core
