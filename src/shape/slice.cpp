// Shape rules for operators that cut, join and pad along axes.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "shape/algebra.h"
#include "shape/rules.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool proved_empty(const Shape& shape) { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

bool proved_nonempty(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](Expr dim) { return bounds(dim).low >= 1; });
}

// The size of Concat's result on an axis other than the one that it joins. Some runtimes do not look at the sizes of
// an empty part, so only parts with elements prove anything.
Expr concat_other_axis(ShapeContext& cx, const std::vector<const Shape*>& parts, int i, int axis) {
  const Shape* chosen = parts[0];
  for (const Shape* part : parts) {
    const Expr ours = (*chosen)[i], theirs = (*part)[i];
    if (ours == theirs) continue;
    // An empty part need not fit if it adds no positions. Otherwise a runtime would leave those unset.
    const auto is_exempt = [&](const Shape& dims) { return dims[axis] == 0; };
    if (!is_exempt(*chosen) && !is_exempt(*part) && proved_different(ours, theirs)) {
      cx.fail(cat("the inputs of Concat differ on axis ", i, ": ", to_string(ours), " and ", to_string(theirs)),
              cat("only axis ", axis, " may differ"));
    }
    if (proved_empty(*part)) continue;
    const bool ours_counts = proved_nonempty(*chosen), theirs_counts = proved_nonempty(*part);
    if (ours_counts && theirs_counts) cx.assume_equal(ours, theirs);
    // On a tie the later part wins: what comes first is often a cache, which starts empty.
    const bool better = ours_counts == theirs_counts ? more_useful(theirs, ours) == theirs : theirs_counts;
    if (better || proved_empty(*chosen)) chosen = part;
  }
  return (*chosen)[i];
}

void concat_elements(ShapeContext& cx, const Shape& result, int axis) {
  const int64_t rows = product(dims_between(result, 0, axis)).constant().value_or(0);
  if (rows < 1 || product(result).constant().value_or(INT64_MAX) > kMaxTrackedElements) return;
  Exprs joined;
  for (int64_t row = 0; row < std::min<int64_t>(rows, kMaxTrackedElements); ++row) {
    for (int i = 0; i < cx.input_count(); ++i) {
      const Exprs* part = cx.elements(i);
      if (!part) return;
      const int64_t width = std::ssize(*part) / rows;
      joined.insert(joined.end(), part->begin() + row * width, part->begin() + (row + 1) * width);
    }
  }
  cx.set_elements(std::move(joined));
}

void concat(ShapeContext& cx) {
  std::vector<int> inputs(cx.input_count());
  std::iota(inputs.begin(), inputs.end(), 0);
  concat_shape(cx, inputs);
}

Exprs equal_split_sizes(ShapeContext& cx, Expr total, int parts) {
  if (cx.opset() < 18 || !cx.attribute("num_outputs")) {
    if (total.is_constant() && floor_mod(total, parts) != 0) {
      cx.fail(cat("Split cannot cut a size of ", to_string(total), " into ", parts, " equal parts"));
    }
    return Exprs(parts, floor_div(total, parts));
  }
  const Expr size = ceil_div(total, parts);
  Exprs sizes(parts, size);
  sizes.back() = total - size * (parts - 1);
  // With few elements, more parts than the last fall short.
  for (int i = 1; i < parts && bounds(sizes.back()).low < 0; ++i) {
    sizes[i] = maximum(minimum(size, total - size * i), 0);
  }
  return sizes;
}

void split_parts(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  const int parts = cx.node().output_count();
  if (!input || parts == 0) return;
  const int axis = cx.axis(cx.int_attribute("axis"), input->size());
  std::optional<Exprs> sizes = cx.list(1, "split");
  if (!sizes) sizes = cx.unknown_shape(parts);
  if (sizes->empty()) sizes = equal_split_sizes(cx, (*input)[axis], parts);
  if (std::ssize(*sizes) != parts) {
    cx.fail(cat("Split has ", counted(parts, "output"), " but ", counted(std::ssize(*sizes), "size")));
  }
  if (cx.has(1) || cx.attribute("split")) {
    cx.require_equal(std::accumulate(sizes->begin(), sizes->end(), Expr(0)), (*input)[axis],
                     "the sum of its sizes to equal the size of the axis");
  }
  Expr start = 0;
  for (int i = 0; i < parts; ++i) {
    Shape result = *input;
    result[axis] = (*sizes)[i];
    cx.set_shape(std::move(result), i);
    if (start.is_constant()) move_elements(cx, i, [&](Ints& position) { position[axis] += start.offset(); });
    if (cx.elements(0)) start = start + (*sizes)[i];
  }
}

// An index that may count from the end, as a position within [low, high]; nothing if its sign is unknown.
std::optional<Expr> clamped_index(Expr index, Expr size, Expr low, Expr high) {
  const Interval range = bounds(index);
  const int64_t reach = std::max(kMaxDimension, size.constant().value_or(0));
  if (range.low >= reach) return high;
  if (range.high <= -reach) return minimum(low, high);
  if (range.low >= 0) return minimum(index, high);
  if (range.high < 0) return minimum(maximum(index + size, low), high);
  // x[-n:] is the last n elements, or all of them if n is 0.
  if (range.high == 0 && high == size) return size - nonzero_or(minimum(-index, size), size);
  return std::nullopt;
}

struct Stride {
  Expr first, count;
};

std::optional<Stride> slice_axis(Expr size, Expr start, Expr end, Expr step) {
  const bool forward = bounds(step).low >= 0;
  if (!forward && bounds(step).high > 0) return std::nullopt;
  // Going backwards, some runtimes read these two as "to the very beginning" and the standard as "nothing".
  if (!forward && (end == INT64_MAX || end == INT32_MAX)) return std::nullopt;
  const Expr last = forward ? size : size - 1;
  const std::optional<Expr> first = clamped_index(start, size, 0, last);
  const std::optional<Expr> stop = clamped_index(end, size, forward ? 0 : -1, last);
  if (!first || !stop) return std::nullopt;
  Expr span = maximum(forward ? *stop - *first : *first - *stop, 0);
  // Clamping the start changes nothing but the form: x[a:b] has max(min(b, size) - a, 0) elements.
  if (forward && bounds(start).low >= 0 && bounds(start).low < kMaxDimension) {
    span = more_useful(maximum(*stop - start, 0), span);
  }
  const Expr stride = forward ? step : -step;
  return Stride{*first, proved_less_equal(span, stride) && stride != 1 ? minimum(span, 1) : ceil_div(span, stride)};
}

void slice(ShapeContext& cx) {
  const Shape* known = cx.shape(0);
  if (!known) return;
  const Shape input = *known;
  const std::optional<Exprs> starts = cx.list(1, "starts"), ends = cx.list(2, "ends");
  const std::optional<Exprs> listed = cx.list(3, "axes"), steps = cx.list(4, "steps");
  std::optional<Ints> axes = listed ? constants_of(*listed) : std::nullopt;
  Shape result = input;
  const auto shrink = [&](int64_t axis) { result[axis] = cx.unknown({0, bounds(input[axis]).high}); };
  if (axes && axes->empty() && starts) {
    axes->resize(starts->size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  if (!axes || !starts || !ends || !steps) {
    for (int i = 0; i < rank_of(input) && (!axes || axes->empty()); ++i) shrink(i);
    for (const int64_t axis : cx.axes(axes.value_or(Ints()), input.size())) shrink(axis);
    return cx.set_shape(std::move(result));
  }
  if (starts->size() != axes->size() || ends->size() != axes->size() ||
      (!steps->empty() && steps->size() != axes->size())) {
    cx.fail("the starts, ends, axes and steps of Slice differ in length");
  }
  Exprs firsts(input.size(), 0), strides(input.size(), 1);
  std::array<bool, kMaxRank> is_sliced{};
  for (size_t i = 0; i < axes->size(); ++i) {
    const int axis = cx.axis((*axes)[i], input.size());
    if (std::exchange(is_sliced[axis], true)) cx.fail(cat("Slice names axis ", axis, " twice"));
    strides[axis] = steps->empty() ? 1 : (*steps)[i];
    if (strides[axis] == 0) cx.fail(cat("the step of Slice on axis ", axis, " is 0"));
    const std::optional<Stride> taken = slice_axis(input[axis], (*starts)[i], (*ends)[i], strides[axis]);
    if (!taken) shrink(axis);
    firsts[axis] = taken ? taken->first : cx.unknown();
    if (taken) result[axis] = taken->count;
  }
  cx.set_shape(std::move(result));
  if (!cx.elements(0) || !constants_of(firsts) || !constants_of(strides)) return;
  move_elements(cx, 0, [&](Ints& position) {
    for (size_t i = 0; i < position.size(); ++i) position[i] = (firsts[i] + position[i] * strides[i]).offset();
  });
}

void pad(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  if (!input) return;
  std::optional<Ints> axes = Ints(input->size());
  std::iota(axes->begin(), axes->end(), 0);
  if (cx.has(3)) axes = cx.ints(3);
  if (!axes) return cx.set_shape(cx.unknown_shape(input->size()));
  const std::optional<Exprs> pads = cx.list(1, cx.opset() < 2 ? "paddings" : "pads");
  if (pads && pads->size() != 2 * axes->size()) {
    cx.fail(cat("Pad has ", counted(std::ssize(*pads), "amount"), " but needs ", 2 * axes->size()),
            "each padded axis needs one before and one after");
  }
  Shape result = *input;
  axes = normalize_axes(cx.axes(std::move(*axes), result.size()), rank_of(result));
  if (!axes) cx.fail("Pad names an axis twice");
  for (size_t i = 0; i < axes->size(); ++i) {
    Expr& dim = result[(*axes)[i]];
    dim = pads ? dim + (*pads)[i] + (*pads)[i + axes->size()] : cx.unknown();
  }
  cx.set_shape(std::move(result));
}

void center_crop_pad(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  if (!input) return;
  Ints all(input->size());
  std::iota(all.begin(), all.end(), 0);
  const Ints axes = cx.axes(cx.ints_attribute("axes", all), input->size());
  const std::optional<Exprs> sizes = cx.list(1);
  if (sizes) cx.require_equal(std::ssize(*sizes), std::ssize(axes), "as many sizes as axes");
  Shape result = *input;
  for (size_t i = 0; i < axes.size(); ++i) result[axes[i]] = sizes ? (*sizes)[i] : cx.unknown();
  cx.set_shape(std::move(result));
}

}  // namespace

void concat_shape(ShapeContext& cx, const std::vector<int>& inputs) {
  std::vector<const Shape*> parts;
  for (const int i : inputs) {
    const Shape* part = cx.shape(i);
    if (!part) continue;
    if (!parts.empty() && part->size() != parts[0]->size()) {
      cx.fail(cat("the inputs of Concat differ in rank: ", parts[0]->size(), " and ", part->size()));
    }
    parts.push_back(part);
  }
  if (parts.empty()) return;
  Shape result(parts[0]->size());
  const int axis = cx.axis(cx.int_attribute("axis", 1), result.size());
  const bool all_ranked = parts.size() == inputs.size();
  for (int i = 0; i < rank_of(result); ++i) {
    if (i != axis) result[i] = concat_other_axis(cx, parts, i, axis);
  }
  for (const Shape* part : parts) result[axis] = result[axis] + (*part)[axis];
  if (!all_ranked) result[axis] = result[axis] + cx.unknown();
  cx.set_shape(result);
  if (cx.op() == Op::Concat && cx.elements(0)) concat_elements(cx, result, axis);
}

void add_slice_shapes(ShapeRules& rules) {
  rules.add(Op::Concat, concat);
  rules.add(Op::Split, split_parts);
  rules.add(Op::Slice, slice);
  rules.add(Op::Pad, pad);
  rules.add(Op::CenterCropPad, center_crop_pad);
}

}  // namespace onnxc::core
