// Which positions along one axis a Slice or a part of a Split picks, for rules that treat the two alike.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// first, first + step, ...: `count` positions.
struct Stride {
  int64_t first, count, step;
};
// What a Slice with these parameters picks from an axis of `size`; nothing where runtimes disagree.
std::optional<Stride> resolve_slice(int64_t start, int64_t end, int64_t step, int64_t size);

// A run of positions on an axis of known size.
struct Selection {
  Value* source;
  int axis;
  Stride stride;
};
// For the result of a Slice on one axis, or of a Split.
std::optional<Selection> selection_behind(const Rewriter& rw, const Value* value);
// For a Slice that may come after the rule's root.
std::optional<Selection> selection_of_slice(const Rewriter& rw, const Node& slice);
Value* emit_selection(Rewriter& rw, const Selection& selection);

// The known sizes of `parts` along `axis`.
std::optional<Ints> sizes_along(const Rewriter& rw, const Values& parts, int axis);
// Whether one position on `axis` spans enough elements for Gather, which copies position by position, to be quick.
bool has_long_rows(const Shape& shape, int axis);

}  // namespace onnxc::core
