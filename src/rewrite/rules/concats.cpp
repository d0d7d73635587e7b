// Concat.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

bool same_axis(const Rewriter& rw, const Node& a, const Node& b) {
  if (int_attribute(a, "axis") == int_attribute(b, "axis")) return true;
  const std::optional<int> axis = axis_of(rw, a);
  return axis && axis == axis_of(rw, b);
}

// Whether all results of a Split stand in order from `position` on.
bool rejoins_split(const Rewriter& rw, const Node& concat, int position) {
  const Node* split = rw.producer(concat.input(position), Op::Split);
  return split && concat.input(position)->output_index() == 0 && same_axis(rw, concat, *split) &&
         position + split->output_count() <= concat.input_count() &&
         std::equal(split->outputs().begin(), split->outputs().end(), concat.inputs().begin() + position);
}

// Concat(Concat(a, b), empty, parts of Split(c)...) -> Concat(a, b, c)
// Sound: on one axis concatenation is associative, has empty tensors as its neutral element, and undoes Split.
bool flatten_concats(Rewriter& rw, Node& concat) {
  Values parts;
  for (int i = 0; i < concat.input_count(); ++i) {
    Value* part = concat.input(i);
    const Node* inner = rw.sole_producer(part, Op::Concat);
    // The bound keeps a long chain of Concats from being copied once per link.
    if (inner && inner->input_count() <= kMaxReadersScanned && same_axis(rw, concat, *inner)) {
      parts.insert(parts.end(), inner->inputs().begin(), inner->inputs().end());
    } else if (rejoins_split(rw, concat, i)) {
      parts.push_back(part->producer()->input(0));
      i += part->producer()->output_count() - 1;
    } else if (constant_dim(rw, part, int_attribute(concat, "axis")) != 0) {
      parts.push_back(part);
    }
  }
  return !parts.empty() && parts != concat.inputs() && rw.set_inputs(concat, std::move(parts));
}

// Concat of slices of one tensor along their axis, as in a roll -> one Slice, or one Gather
// Sound: the same positions in the same order.
bool gather_concatenated_slices(Rewriter& rw, Node& concat) {
  constexpr int64_t kMaxPositions = 1024;
  const std::optional<int> axis = axis_of(rw, concat);
  Value* source = nullptr;
  Ints positions;
  for (const Value* part : concat.inputs()) {
    const std::optional<Selection> selection =
        rw.sole_producer(part, Op::Slice) ? selection_behind(rw, part) : std::nullopt;
    if (!selection || selection->axis != axis || (source && selection->source != source)) return false;
    const auto [first, count, step] = selection->stride;
    if (std::ssize(positions) + count > kMaxPositions) return false;
    source = selection->source;
    for (int64_t i = 0; i < count; ++i) positions.push_back(first + i * step);
  }
  if (positions.empty()) return false;
  if (positions == iota(std::ssize(positions), positions.front())) {
    return rw.replace(concat, emit_selection(rw, {source, *axis, {positions.front(), std::ssize(positions), 1}}));
  }
  if (!has_long_rows(*rw.shape(source), *axis)) return rw.decline("a Gather of short rows is slower than the copies");
  return rw.replace(concat, rw.gather(source, rw.ints(positions), *axis));
}

// Concat(Unsqueeze(a), Unsqueeze(b), ...), as written for a stack -> one reshape of Concat(a, b, ...)
// Sound: the elements before the joining axis are as many either way, so the parts are interleaved alike.
bool hoist_reshapes_over_concat(Rewriter& rw, Node& concat) {
  const std::optional<int> axis = concat.input_count() >= 2 ? axis_of(rw, concat) : std::nullopt;
  const auto& to = rw.shape(concat.output());
  if (!axis || !to || rw.fact(concat.output()).elements) return false;
  Values sources;
  for (const Value* part : concat.inputs()) {
    const Node* reshape = rw.sole_producer(part);
    if (!reshape || !is_reshape_like(reshape->op())) return false;
    sources.push_back(reshape->input(0));
    if (!rw.same_shape(sources.back(), sources.front()) || !rw.same_shape(part, concat.input(0))) return false;
  }
  Shape joined = *rw.shape(sources.front());
  const Expr outer = product({to->begin(), to->begin() + *axis});
  for (int i = static_cast<int>(joined.size()) - 1; i >= 0; --i) {
    if (product({joined.begin(), joined.begin() + i}) != outer) continue;
    joined[i] = joined[i] * concat.input_count();
    const auto plan = plan_reshaping(rw, joined, *to);
    return plan && rw.replace(concat, emit_reshaping(rw, rw.concat(std::move(sources), i), *plan));
  }
  return false;
}

}  // namespace

Rules rules_for_concats() {
  return {
      {"flatten-concats",
       "Merges nested Concats, drops empty parts and undoes Split",
       Exactness::bitwise,
       {Op::Concat},
       flatten_concats},
      {"hoist-reshapes-over-concat",
       "Reshapes once after a Concat instead of once for each part",
       Exactness::bitwise,
       {Op::Concat},
       hoist_reshapes_over_concat},
      {"gather-concatenated-slices",
       "Turns a Concat of slices of one tensor into one Slice or Gather",
       Exactness::bitwise,
       {Op::Concat},
       gather_concatenated_slices},
  };
}

}  // namespace onnxc::core
