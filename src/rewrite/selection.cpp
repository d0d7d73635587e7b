#include "rewrite/selection.h"

#include <algorithm>

#include "rewrite/match.h"

namespace onnxc::core {

std::optional<Stride> resolve_slice(int64_t start, int64_t end, int64_t step, int64_t size) {
  if (size <= 0 || step < -INT32_MAX || step > INT32_MAX) return std::nullopt;
  // Going backwards, some runtimes read the largest integers as "to the beginning"; the standard does not.
  if (step < 0 && (end == INT32_MAX || end == INT64_MAX)) return std::nullopt;
  if (start < 0) start += size;
  if (end < 0) end += size;
  start = std::clamp<int64_t>(start, 0, step > 0 ? size : size - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, size) : std::clamp<int64_t>(end, -1, size - 1);
  const int64_t distance = step > 0 ? end - start : start - end;
  return Stride{start, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1, step};
}

std::optional<Selection> selection_of_slice(const Rewriter& rw, const Node& slice) {
  const std::optional<SliceParameters> parameters = op::Slice(slice).parameters();
  if (!parameters || parameters->axes.size() != 1) return std::nullopt;
  Value* source = slice.input(0);
  const std::optional<int64_t> size = constant_dim(rw, source, parameters->axes[0]);
  const auto stride =
      size ? resolve_slice(parameters->starts[0], parameters->ends[0], parameters->steps[0], *size) : std::nullopt;
  if (!stride) return std::nullopt;
  return Selection{source, *normalize_axis(parameters->axes[0], *rw.rank(source)), *stride};
}

std::optional<Selection> selection_behind(const Rewriter& rw, const Value* value) {
  if (const Node* slice = rw.producer(value, Op::Slice)) return selection_of_slice(rw, *slice);
  const Node* split = rw.producer(value, Op::Split);
  const std::optional<int> axis =
      split && split->output_count() <= kMaxReadersScanned ? axis_of(rw, *split) : std::nullopt;
  const std::optional<Ints> sizes = axis ? sizes_along(rw, split->outputs(), *axis) : std::nullopt;
  if (!sizes) return std::nullopt;
  int64_t first = 0;
  for (int i = 0; i < value->output_index(); ++i) first += (*sizes)[i];
  return Selection{split->input(0), *axis, {first, (*sizes)[value->output_index()], 1}};
}

Value* emit_selection(Rewriter& rw, const Selection& selection) {
  const auto [first, count, step] = selection.stride;
  const int64_t end = first + count * step;
  return rw.slice(selection.source, {{first}, {end < 0 ? -INT64_MAX : end}, {selection.axis}, {step}});
}

std::optional<Ints> sizes_along(const Rewriter& rw, const Values& parts, int axis) {
  Ints sizes;
  for (const Value* part : parts) {
    const std::optional<int64_t> size = part ? constant_dim(rw, part, axis) : std::nullopt;
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

bool has_long_rows(const Shape& shape, int axis) {
  constexpr int64_t kShortestRow = 16;
  return product({shape.begin() + axis + 1, shape.end()}).constant().value_or(kShortestRow) >= kShortestRow;
}

}  // namespace onnxc::core
