// Gather, and longer ways of writing it.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMaxNewIndices = 1024;

// `to` without the dimensions that `from` has before and after `axis`, if they are numbers.
std::optional<Ints> dims_in_place_of(const Shape& from, int axis, const Shape& to) {
  const ptrdiff_t after = std::ssize(from) - axis - 1;
  if (std::ssize(to) < axis + after || !std::equal(from.begin(), from.begin() + axis, to.begin()) ||
      !std::equal(from.end() - after, from.end(), to.end() - after)) {
    return std::nullopt;
  }
  return constants_of(Shape(to.begin() + axis, to.end() - after));
}

// reshape(Gather(x, constant)) -> Gather(x, reshaped constant), and Squeeze(x[i:i+1]) -> Gather(x, i)
// Sound: the indices' shape takes the place of the axis, and the other dimensions are proved to stay.
bool fold_reshapes_into_gathers(Rewriter& rw, Node& reshape) {
  const Node* picker = rw.sole_producer(reshape.input(0));
  const auto& to = rw.shape(reshape.output());
  if (!picker || !to) return false;
  std::optional<int> axis;
  Tensor indices;
  if (picker->is(Op::Gather)) {
    axis = axis_of(rw, *picker);
    indices = picker->input(1)->constant();
  } else if (const auto selection = picker->is(Op::Slice) ? selection_of_slice(rw, *picker) : std::nullopt) {
    axis = selection->axis;
    if (selection->stride.count == 1) indices = Tensor::int64_scalar(selection->stride.first);
  }
  const auto dims = axis && indices ? dims_in_place_of(*rw.shape(picker->input(0)), *axis, *to) : std::nullopt;
  if (!dims || element_count(*dims) != indices.size()) return false;
  return rw.replace(reshape, rw.gather(picker->input(0), rw.constant(indices.reshaped(*dims)), *axis));
}

// Split into single positions, each then squeezed -> a Gather for each
// Sound: a scalar index drops the axis.
bool gather_squeezed_splits(Rewriter& rw, Node& split) {
  const std::optional<int> axis = axis_of(rw, split);
  if (!axis || sizes_along(rw, split.outputs(), *axis) != Ints(split.output_count(), 1)) return false;
  const auto squeezes_axis = [&](const Value* part) {
    const Node* reader = part->only_user();
    if (!reader || !reader->is(Op::Squeeze) || !Rewriter::is_well_formed(*reader)) return part->is_unused();
    const std::optional<Ints> axes = op::Squeeze(*reader).axes();
    return axes && normalize_axes(*axes, *rw.rank(split.input(0))) == Ints{*axis};
  };
  if (!std::all_of(split.outputs().begin(), split.outputs().end(), squeezes_axis)) return false;
  bool changed = false;
  for (const Value* part : split.outputs()) {
    if (part->is_unused() || part->only_user()->output()->is_unused()) continue;
    changed = rw.replace(*part->only_user(), rw.gather(split.input(0), rw.int64(part->output_index()), *axis));
  }
  return changed;
}

// Gather(Gather(x, i), j) on one axis -> Gather(x, Gather(i, j)), for a constant list i and constant j
// Sound: position j of the inner result is position i[j] of x.
bool collapse_gathers(Rewriter& rw, Node& outer) {
  const Node* inner = rw.sole_producer(outer.input(0), Op::Gather);
  const std::optional<int> axis = inner ? axis_of(rw, *inner) : std::nullopt;
  if (!axis || axis != axis_of(rw, outer) || rw.rank(inner->input(1)) != 1) return false;
  const std::optional<Ints> first = constant_ints(inner->input(1));
  std::optional<Ints> indices = first ? constant_ints(outer.input(1)) : std::nullopt;
  if (!indices) return false;
  for (int64_t& index : *indices) {
    if (index < -std::ssize(*first) || index >= std::ssize(*first)) return false;
    index = (*first)[index < 0 ? index + std::ssize(*first) : index];
  }
  const Tensor composed = Tensor::from_ints(ElemType::int64, outer.input(1)->constant().dims(), *indices);
  return rw.replace(outer, rw.gather(inner->input(0), rw.constant(composed), *axis));
}

// Reshape(Expand(Unsqueeze(x))) that repeats each position of an axis, as for grouped heads -> Gather
// Sound: merging the new axis into the one before it puts the copies of a position side by side.
bool gather_repeats(Rewriter& rw, Node& reshape) {
  const Node* expand = rw.sole_producer(reshape.input(0), Op::Expand);
  const Node* unsqueeze = expand ? rw.sole_producer(expand->input(0)) : nullptr;
  if (!unsqueeze || !is_reshape_like(unsqueeze->op()) || !rw.shape(unsqueeze->input(0))) return false;
  Value* data = unsqueeze->input(0);
  const Shape& from = *rw.shape(data);
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    const int64_t size = from[axis].constant().value_or(0),
                  copies = constant_dim(rw, expand->output(), axis + 1).value_or(0);
    if (size < 1 || copies < 2 || size > kMaxNewIndices / copies) continue;
    Shape widened = from, merged = from;
    widened.insert(widened.begin() + axis + 1, 1);
    if (rw.shape(unsqueeze->output()) != widened) continue;
    widened[axis + 1] = copies;
    merged[axis] = size * copies;
    if (rw.shape(expand->output()) != widened || rw.shape(reshape.output()) != merged) continue;
    if (!has_long_rows(from, axis)) return rw.decline("a Gather of short rows is slower than the copies");
    Ints indices = iota(size * copies);
    for (int64_t& index : indices) index /= copies;
    return rw.replace(reshape, rw.gather(data, rw.ints(indices), axis));
  }
  return false;
}

// Gather(x, 0) on an axis of size 1 -> a reshape, which copies nothing and merges with its neighbours
// Sound: the one position is picked once.
bool reshape_unit_gathers(Rewriter& rw, Node& gather) {
  const std::optional<double> index = constant_scalar(gather.input(1));
  const auto& to = rw.shape(gather.output());
  if (!index || (*index != 0 && *index != -1) || !to ||
      constant_dim(rw, gather.input(0), int_attribute(gather, "axis")) != 1)
    return false;
  const auto plan = plan_reshaping(rw, rw.shape(gather.input(0)), *to);
  return plan && rw.replace(gather, emit_reshaping(rw, gather.input(0), *plan));
}

// Gather(Concat(..., Unsqueeze(a), ...), i) -> a, and constant positions that are exactly one part -> that part
// Sound: the part's offset and length along the axis are known numbers.
bool gather_concat_parts(Rewriter& rw, Node& gather) {
  const Node* concat = rw.producer(gather.input(0), Op::Concat);
  const std::optional<int> axis =
      concat && concat->input_count() <= kMaxReadersScanned ? axis_of(rw, *concat) : std::nullopt;
  const std::optional<Ints> sizes =
      axis && axis == axis_of(rw, gather) ? sizes_along(rw, concat->inputs(), *axis) : std::nullopt;
  const std::optional<Ints> indices = sizes ? constant_ints(gather.input(1)) : std::nullopt;
  if (!indices || !rw.shape(gather.output())) return false;
  int64_t offset = 0;
  for (int i = 0; i < concat->input_count(); offset += (*sizes)[i++]) {
    if ((*sizes)[i] != std::ssize(*indices) || *indices != iota((*sizes)[i], offset)) continue;
    const auto plan = plan_reshaping(rw, rw.shape(concat->input(i)), *rw.shape(gather.output()));
    return plan && rw.replace(gather, emit_reshaping(rw, concat->input(i), *plan));
  }
  return false;
}

// Whether `indices` is [[0], [1], ..., [rows - 1]], as a constant or as a reshaped Range.
bool lists_every_row(const Rewriter& rw, const Value* indices, Expr rows) {
  if (rw.rank(indices) != 2 || constant_dim(rw, indices, 1) != 1) return false;
  if (const Tensor list = indices->constant()) return rows == list.size() && list.to_ints() == iota(list.size());
  const Node* reshape = rw.producer(indices);
  const Node* range = reshape && is_reshape_like(reshape->op()) ? rw.producer(reshape->input(0), Op::Range) : nullptr;
  return range && constant_scalar(range->input(0)) == 0.0 && constant_scalar(range->input(2)) == 1.0 &&
         rw.fact(range->input(1)).elements == std::vector{rows};
}

// ScatterND(data, [[0], [1], ..., [n - 1]], updates) over all n rows -> updates
// Sound: without a reduction every row is overwritten, in order.
bool remove_total_scatters(Rewriter& rw, Node& scatter) {
  const auto& shape = rw.shape(scatter.input(0));
  if (!shape || shape->empty() || !lists_every_row(rw, scatter.input(1), shape->front())) return false;
  if (string_attribute(scatter, "reduction") != "none") return rw.decline("it accumulates");
  return rw.replace(scatter, scatter.input(2));
}

}  // namespace

Rules rules_for_gathers() {
  return {
      {"fold-reshapes-into-gathers", "Shapes a Gather's indices instead of reshaping its result", Exactness::bitwise,
       is_reshape_like, fold_reshapes_into_gathers},
      {"gather-squeezed-splits",
       "Turns Split and Squeeze, as written for unbind, into Gathers",
       Exactness::bitwise,
       {Op::Split},
       gather_squeezed_splits},
      {"collapse-gathers",
       "Merges consecutive Gathers with constant indices",
       Exactness::bitwise,
       {Op::Gather},
       collapse_gathers},
      {"gather-repeats",
       "Turns Unsqueeze, Expand and Reshape that repeat positions into one Gather",
       Exactness::bitwise,
       {Op::Reshape},
       gather_repeats},
      {"reshape-unit-gathers",
       "Turns a Gather from an axis of size 1 into a reshape",
       Exactness::bitwise,
       {Op::Gather},
       reshape_unit_gathers},
      {"gather-concat-parts",
       "Reads a part of a Concat directly instead of gathering it again",
       Exactness::bitwise,
       {Op::Gather},
       gather_concat_parts},
      {"remove-total-scatters",
       "Replaces a ScatterND that overwrites everything by its updates",
       Exactness::bitwise,
       {Op::ScatterND},
       remove_total_scatters},
  };
}

}  // namespace onnxc::core
