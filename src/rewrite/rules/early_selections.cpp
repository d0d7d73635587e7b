// A Slice or Gather that keeps a small part of a result, moved before the work that computes the rest.
//
// A classifier reads one token of its last layer. The selection moves up one node at a time, and where it reaches one
// value along several paths, merge-duplicates joins them. So everything after the last attention runs on that token
// alone.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

// The axis of which `selector` keeps one position, or at most half of them.
std::optional<int> narrowed_axis(const Rewriter& rw, const Node& selector) {
  const auto& from = rw.shape(selector.input(0));
  if (!from) return std::nullopt;
  if (selector.is(Op::Gather)) {
    const Tensor indices = selector.input(1)->constant();
    const std::optional<int> axis = axis_of(rw, selector);
    return indices && indices.size() == 1 && indices.rank() <= 1 && axis && (*from)[*axis] != 1 ? axis : std::nullopt;
  }
  if (const std::optional<Selection> part = selection_of_slice(rw, selector))
    return proved_less_equal(2 * part->stride.count, (*from)[part->axis]) ? std::optional(part->axis) : std::nullopt;
  const std::optional<SliceParameters> slice = op::Slice(selector).parameters();
  if (!slice || slice->axes.size() != 1 || slice->steps[0] != 1) return std::nullopt;
  const bool keeps_an_end = slice->starts[0] == -1 || (slice->starts[0] == 0 && slice->ends[0] == 1);
  return keeps_an_end ? normalize_axis(slice->axes[0], static_cast<int>(from->size())) : std::nullopt;
}

// How many of its first operands `work` reads position by position along `axis`; 0 if it mixes the positions.
int operands_by_position(const Rewriter& rw, const Node& work, int axis) {
  const int rank = *rw.rank(work.output());
  if (is_broadcasting(work.op())) return work.input_count();
  if (is_elementwise(work.op())) return 1;
  if (rw.rank(work.input(0)) != rank || has_further_results(work)) return 0;
  if (is_reduction(work.op())) {
    const std::optional<Ints> axes = axes_reduced_by(rw, work);
    return axes && std::count(axes->begin(), axes->end(), axis) == 0 ? 1 : 0;
  }
  if (axis + 1 == rank) return 0;
  if (work.is(Op::MatMul)) return rw.rank(work.input(1)) == 2 ? 1 : 0;
  const bool normalizes = work.is(Op::LayerNormalization) || work.is(Op::RMSNormalization);
  const auto is_list = [&](const Value* input) { return !input || rw.rank(input) == 1; };
  return normalizes && axis_of(rw, work) == rank - 1 && is_list(work.input(1)) && is_list(work.input(2)) ? 1 : 0;
}

// A runtime runs an activation inside a Conv, and the scaling inside an integer product, for free.
bool is_fused_with_its_reader(const Rewriter& rw, const Value* value) {
  const Node* cast = rw.producer(value, Op::Cast);
  return rw.producer(value, Op::Conv) || (cast && rw.producer(cast->input(0), Op::MatMulInteger));
}

// The same selection of `value`, on its `axis`, which stays even where a Gather would drop it.
Value* select_alike(Rewriter& rw, const Node& selector, Value* value, int axis) {
  if (selector.is(Op::Gather)) return rw.gather(value, rw.ints(*constant_ints(selector.input(1))), axis);
  SliceParameters slice = *op::Slice(selector).parameters();
  slice.axes = {axis};
  return rw.slice(value, slice);
}

// select(f(a, b)) -> f(select(a), select(b)), for an f that treats each position of the axis by itself
// Sound: an operand is selected from if it is proved to have the whole axis, and left if it is broadcast along it.
bool select_early(Rewriter& rw, Node& selector) {
  const Node* work = rw.sole_producer(selector.input(0));
  const bool is_data = work && work->output() == selector.input(0) && rw.type(work->output()) == ElemType::float32;
  const std::optional<int> axis = is_data ? narrowed_axis(rw, selector) : std::nullopt;
  const int count = axis && rw.rank(work->output()) >= 2 ? operands_by_position(rw, *work, *axis) : 0;
  if (count == 0) return false;
  const Shape& shape = *rw.shape(work->output());
  std::vector<std::pair<int, int>> selected;  // An operand, and its axis.
  for (int i = 0; i < count; ++i) {
    const auto& operand = rw.shape(work->input(i));
    if (!operand || rw.producer(work->input(i), Op::DequantizeLinear)) return false;
    const int own_axis = *axis - static_cast<int>(shape.size() - operand->size());
    if (own_axis < 0 || (*operand)[own_axis] == 1) continue;
    if ((*operand)[own_axis] != shape[*axis]) return rw.decline("an operand may be broadcast along the axis");
    if (is_fused_with_its_reader(rw, work->input(i)) || !rw.can_use(selector.op(), rw.type(work->input(i))))
      return false;
    selected.emplace_back(i, own_axis);
  }
  if (selected.empty() || !tolerates_rounding(rw, selector)) return false;
  Values inputs = work->inputs();
  for (const auto& [i, own_axis] : selected) inputs[i] = select_alike(rw, selector, inputs[i], own_axis);
  Value* result = rw.rebuild(*work, std::move(inputs)).output();
  const bool drops_axis = selector.is(Op::Gather) && rw.rank(selector.input(1)) == 0;
  return rw.replace(selector, drops_axis ? rw.squeeze(result, {*axis}) : result);
}

}  // namespace

Rules rules_for_early_selections() {
  return {
      {"select-early",
       "Moves a Slice or Gather that keeps little before the work whose result it drops",
       Exactness::rounding,
       {Op::Slice, Op::Gather},
       select_early},
  };
}

}  // namespace onnxc::core
