// Slices, and Splits.
#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

struct AxisSlice {
  int64_t start, end, step;
};

std::optional<AxisSlice> compose_on_known_axis(AxisSlice inner, AxisSlice outer, int64_t size) {
  const auto first = resolve_slice(inner.start, inner.end, inner.step, size);
  const auto second = first ? resolve_slice(outer.start, outer.end, outer.step, first->count) : std::nullopt;
  if (!second) return std::nullopt;
  if (second->count == 0) return AxisSlice{0, 0, 1};
  const int64_t start = first->first + second->first * first->step;
  const int64_t step = second->count == 1 ? 1 : first->step * second->step;
  const int64_t end = start + (second->count - 1) * step + (step > 0 ? 1 : -1);
  return AxisSlice{start, end < 0 ? -INT64_MAX : end, step};
}

// With unit steps and starts counted from the front, for an axis of any length.
std::optional<AxisSlice> compose_on_any_axis(AxisSlice inner, AxisSlice outer) {
  const auto is_plain = [](AxisSlice s) {
    return s.step == 1 && s.start >= 0 && s.start < INT32_MAX && s.end > -INT32_MAX;
  };
  if (!is_plain(inner) || !is_plain(outer)) return std::nullopt;
  const int64_t start = inner.start + outer.start;
  if (outer.end == INT64_MAX) return AxisSlice{start, inner.end, 1};
  if (outer.end >= INT32_MAX) return std::nullopt;
  if (outer.end >= 0 && inner.end >= 0) return AxisSlice{start, std::min(inner.end, inner.start + outer.end), 1};
  if (outer.end < 0 && inner.end == INT64_MAX) return AxisSlice{start, outer.end, 1};
  if (outer.end < 0 && inner.end < 0) return AxisSlice{start, inner.end + outer.end, 1};
  return std::nullopt;
}

// With the axes counted from the front, so that two spellings of one axis are seen to be one.
std::optional<SliceParameters> normal_slice_of(const Rewriter& rw, const Node& slice) {
  std::optional<SliceParameters> parameters = op::Slice(slice).parameters();
  if (!parameters) return std::nullopt;
  if (std::all_of(parameters->axes.begin(), parameters->axes.end(), [](int64_t axis) { return axis >= 0; }))
    return parameters;
  const auto axes = normalize_axes(parameters->axes, rw.rank(slice.input(0)).value_or(0));
  if (!axes) return std::nullopt;
  parameters->axes = *axes;
  return parameters;
}

// Slice(Slice(x)) -> Slice(x)
// Sound: slices on different axes are independent, and on one axis the positions are composed after clamping.
bool collapse_slices(Rewriter& rw, Node& outer) {
  const Node* inner = rw.sole_producer(outer.input(0), Op::Slice);
  std::optional<SliceParameters> merged = inner ? normal_slice_of(rw, *inner) : std::nullopt;
  const std::optional<SliceParameters> second = merged ? normal_slice_of(rw, outer) : std::nullopt;
  if (!second) return false;
  for (size_t i = 0; i < second->axes.size(); ++i) {
    const int64_t axis = second->axes[i];
    std::optional<AxisSlice> slice = AxisSlice{second->starts[i], second->ends[i], second->steps[i]};
    const size_t at = std::find(merged->axes.begin(), merged->axes.end(), axis) - merged->axes.begin();
    if (at < merged->axes.size()) {
      const AxisSlice first{merged->starts[at], merged->ends[at], merged->steps[at]};
      const std::optional<int64_t> size = constant_dim(rw, inner->input(0), axis);
      slice = size ? compose_on_known_axis(first, *slice, *size) : compose_on_any_axis(first, *slice);
      if (!slice) return rw.decline("both slice one axis, and how they clamp depends on its length");
    } else {
      for (Ints* list : {&merged->starts, &merged->ends, &merged->axes, &merged->steps}) list->push_back(axis);
    }
    merged->starts[at] = slice->start;
    merged->ends[at] = slice->end;
    merged->steps[at] = slice->step;
  }
  return rw.replace(outer, rw.slice(inner->input(0), *merged));
}

// x[:, a:b] -> the same without the axes that it keeps whole, so that other rules see a slice of one axis
// Sound: those axes are proved to keep their length, going forwards.
bool drop_whole_slice_axes(Rewriter& rw, Node& slice) {
  const std::optional<SliceParameters> all = normal_slice_of(rw, slice);
  const auto &from = rw.shape(slice.input(0)), &to = rw.shape(slice.output());
  if (!all || all->axes.size() < 2 || !from || !to) return false;
  SliceParameters cut;
  for (size_t i = 0; i < all->axes.size(); ++i) {
    if (all->steps[i] == 1 && (*from)[all->axes[i]] == (*to)[all->axes[i]]) continue;
    cut.starts.push_back(all->starts[i]);
    cut.ends.push_back(all->ends[i]);
    cut.axes.push_back(all->axes[i]);
    cut.steps.push_back(all->steps[i]);
  }
  return !cut.axes.empty() && cut.axes.size() < all->axes.size() && rw.replace(slice, rw.slice(slice.input(0), cut));
}

// a Slice or Split result that is exactly one part of a Concat -> that part
// Sound: the part's offset and length along the axis are known numbers.
bool forward_concat_parts(Rewriter& rw, Node& node) {
  const Node* concat = rw.producer(node.input(0), Op::Concat);
  const std::optional<int> axis =
      concat && concat->input_count() <= kMaxReadersScanned ? axis_of(rw, *concat) : std::nullopt;
  const std::optional<Ints> sizes = axis ? sizes_along(rw, concat->inputs(), *axis) : std::nullopt;
  if (!sizes) return false;
  bool changed = false;
  for (Value* result : node.outputs()) {
    const auto selection = result && !result->is_unused() ? selection_behind(rw, result) : std::nullopt;
    if (!selection || selection->axis != axis || selection->stride.step != 1) continue;
    int64_t offset = 0;
    for (int i = 0; i < concat->input_count(); offset += (*sizes)[i++]) {
      if (offset != selection->stride.first || (*sizes)[i] != selection->stride.count) continue;
      changed = rw.replace(result, concat->input(i));
      break;
    }
  }
  return changed;
}

// Slices that together tile an axis of x -> one Split
// Sound: each result is the same run of positions.
bool merge_slices_into_split(Rewriter& rw, Node& slice) {
  const std::optional<Selection> own = slice.input(0)->use_count() > 1 ? selection_of_slice(rw, slice) : std::nullopt;
  const ElemType type = rw.type(slice.input(0));
  const bool has_kernel = is_common_float(type) || type == ElemType::int32 || type == ElemType::int64;
  if (!own || own->stride.first != 0 || !has_kernel || rw.fact(own->source).elements) return false;
  const std::vector<Node*> siblings = readers_of(own->source, Op::Slice, slice.graph());
  std::vector<Node*> parts;
  Ints sizes;
  for (int64_t offset = 0; offset < constant_dim(rw, own->source, own->axis); offset += sizes.back()) {
    std::optional<Selection> part;
    const auto next = std::find_if(siblings.begin(), siblings.end(), [&](const Node* sibling) {
      part = selection_of_slice(rw, *sibling);
      return part && part->axis == own->axis && part->stride.first == offset && part->stride.step == 1 &&
             part->stride.count > 0;
    });
    if (next == siblings.end()) return false;
    parts.push_back(*next);
    sizes.push_back(part->stride.count);
  }
  if (parts.size() < 2) return false;
  rw.set_position(*siblings.front());
  const Values results = rw.split(own->source, own->axis, sizes);
  for (size_t i = 0; i < parts.size(); ++i) rw.replace(*parts[i], results[i]);
  return true;
}

// a Split of which one result is read -> Slice, which copies only that part
// Sound: the same run of positions.
bool narrow_splits(Rewriter& rw, Node& split) {
  Value* read = nullptr;
  for (Value* result : split.outputs()) {
    if (!result || result->is_unused()) continue;
    if (read) return false;
    read = result;
  }
  const std::optional<Selection> selection = selection_behind(rw, read);
  return selection && rw.replace(read, emit_selection(rw, *selection));
}

// a Split of one part of a Split, on the same axis -> one Split
// Sound: the same runs of positions.
bool flatten_splits(Rewriter& rw, Node& inner) {
  Node* outer = rw.sole_producer(inner.input(0), Op::Split);
  const std::optional<int> axis =
      outer && outer->output_count() <= kMaxReadersScanned ? axis_of(rw, *outer) : std::nullopt;
  if (!axis || axis != axis_of(rw, inner)) return false;
  Values parts = outer->outputs();
  parts.insert(parts.erase(parts.begin() + inner.input(0)->output_index()), inner.outputs().begin(),
               inner.outputs().end());
  const std::optional<Ints> sizes = sizes_along(rw, parts, *axis);
  if (!sizes) return false;
  rw.set_position(*outer);
  const Values results = rw.split(outer->input(0), *axis, *sizes);
  for (size_t i = 0; i < parts.size(); ++i) rw.replace(parts[i], results[i]);
  return true;
}

}  // namespace

Rules rules_for_slices() {
  return {
      {"drop-whole-slice-axes",
       "Leaves out of a Slice the axes that it keeps whole",
       Exactness::bitwise,
       {Op::Slice},
       drop_whole_slice_axes},
      {"collapse-slices", "Merges consecutive Slices", Exactness::bitwise, {Op::Slice}, collapse_slices},
      {"forward-concat-parts",
       "Reads a part of a Concat directly instead of slicing it out again",
       Exactness::bitwise,
       {Op::Slice, Op::Split},
       forward_concat_parts},
      {"merge-slices-into-split",
       "Turns Slices that tile an axis into one Split",
       Exactness::bitwise,
       {Op::Slice},
       merge_slices_into_split,
       Stage::finish},
      {"narrow-splits", "Turns a Split with one reader into a Slice", Exactness::bitwise, {Op::Split}, narrow_splits},
      {"flatten-splits",
       "Merges a Split into the Split whose part it cuts",
       Exactness::bitwise,
       {Op::Split},
       flatten_splits},
  };
}

}  // namespace onnxc::core
