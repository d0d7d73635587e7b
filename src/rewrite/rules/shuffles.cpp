// Fixed rearrangements of rows, such as a channel shuffle or shifted windows, as one Gather.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxShuffleSteps = 8;
constexpr int64_t kMaxShuffledRows = 4096;

// One step of a chain: it rearranges some adjacent axes of `source`, of known sizes, and leaves the others.
struct Shuffle {
  Value* source;
  int nodes = 1;
  Expr outer, inner;  // The number of elements that the axes before and after them span.
  Ints dims;          // Empty for a reshape.
  Ints permutation;   // Of `dims`, for a Transpose.
  Ints positions;     // Along the one axis, otherwise.
};

std::optional<Shuffle> over_axes(const Rewriter& rw, Value* source, int first, int last) {
  const Shape& shape = *rw.shape(source);
  const std::optional<Ints> dims = constants_of(Shape(shape.begin() + first, shape.begin() + last + 1));
  const int64_t count = dims ? element_count(*dims).value_or(0) : 0;
  if (count < 1 || count > kMaxShuffledRows) return std::nullopt;
  return Shuffle{source, 1, product({shape.begin(), shape.begin() + first}),
                 product({shape.begin() + last + 1, shape.end()}), *dims};
}

std::optional<Shuffle> transpose_as_shuffle(const Rewriter& rw, const Node& transpose) {
  const Ints order = permutation_behind(rw, transpose.output()).value_or(Ints());
  int first = 0, last = static_cast<int>(order.size()) - 1;
  while (first <= last && order[first] == first) ++first;
  while (first <= last && order[last] == last) --last;
  std::optional<Shuffle> shuffle = first < last ? over_axes(rw, transpose.input(0), first, last) : std::nullopt;
  for (int axis = first; shuffle && axis <= last; ++axis) shuffle->permutation.push_back(order[axis] - first);
  return shuffle;
}

std::optional<Shuffle> picking(const Rewriter& rw, Value* source, std::optional<int> axis, const Ints& positions) {
  std::optional<Shuffle> shuffle = axis ? over_axes(rw, source, *axis, *axis) : std::nullopt;
  const auto is_inside = [&](int64_t position) { return position >= 0 && position < std::ssize(positions); };
  if (!shuffle || shuffle->dims.front() != std::ssize(positions) ||
      !std::all_of(positions.begin(), positions.end(), is_inside))
    return std::nullopt;
  shuffle->positions = positions;
  return shuffle;
}

// A Concat of the pieces of one tensor in another order, as in a roll.
std::optional<Shuffle> concat_as_shuffle(const Rewriter& rw, const Node& concat) {
  Value* source = nullptr;
  Ints positions;
  std::vector<const Node*> cutters;
  for (const Value* part : concat.inputs()) {
    const std::optional<Selection> piece = rw.sole_producer(part) ? selection_behind(rw, part) : std::nullopt;
    if (!piece || piece->axis != axis_of(rw, concat) || (source && source != piece->source)) return std::nullopt;
    if (std::ssize(positions) + piece->stride.count > kMaxShuffledRows) return std::nullopt;
    source = piece->source;
    for (int64_t i = 0; i < piece->stride.count; ++i) positions.push_back(piece->stride.first + i * piece->stride.step);
    if (std::find(cutters.begin(), cutters.end(), part->producer()) == cutters.end())
      cutters.push_back(part->producer());
  }
  std::optional<Shuffle> shuffle = picking(rw, source, axis_of(rw, concat), positions);
  if (shuffle) shuffle->nodes += static_cast<int>(cutters.size());
  return shuffle;
}

std::optional<Shuffle> as_shuffle(const Rewriter& rw, const Node& node) {
  if (node.input_count() == 0 || !rw.shape(node.input(0))) return std::nullopt;
  if (is_reshape_like(node.op())) return Shuffle{node.input(0)};
  if (node.is(Op::Transpose)) return transpose_as_shuffle(rw, node);
  if (node.is(Op::Concat)) return concat_as_shuffle(rw, node);
  const Tensor indices = node.is(Op::Gather) ? node.input(1)->constant() : Tensor();
  if (!indices || indices.size() > kMaxShuffledRows) return std::nullopt;
  return picking(rw, node.input(0), axis_of(rw, node), indices.to_ints());
}

int64_t whole_ratio(Expr multiple, Expr unit) {
  const std::optional<Expr> ratio = unit == 0 ? std::nullopt : exact_div(multiple, unit);
  return ratio ? std::clamp<int64_t>(ratio->constant().value_or(0), 0, kMaxShuffledRows + 1) : 0;
}

// The whole chain, on a tensor seen as [outer, rows, inner].
struct RowOrder {
  Expr outer, inner;
  Ints rows;
};

// `steps` has the last one first.
std::optional<RowOrder> compose_shuffles(std::vector<Shuffle> steps) {
  std::erase_if(steps, [](const Shuffle& step) { return step.dims.empty(); });
  if (steps.empty()) return std::nullopt;
  RowOrder order{steps.front().outer, steps.front().inner};
  for (const Shuffle& step : steps) {
    if (whole_ratio(order.outer, step.outer) > 0) order.outer = step.outer;
    if (whole_ratio(order.inner, step.inner) > 0) order.inner = step.inner;
  }
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const int64_t before = whole_ratio(step->outer, order.outer), after = whole_ratio(step->inner, order.inner);
    const int64_t size = *element_count(step->dims), count = before * size * after;
    if (order.rows.empty() && count <= kMaxShuffledRows) order.rows = iota(count);
    if (count == 0 || count != std::ssize(order.rows)) return std::nullopt;
    const Ints positions =
        step->permutation.empty()
            ? step->positions
            : transposed(Tensor::from_ints(ElemType::int64, step->dims, iota(size)), step->permutation).to_ints();
    const Ints earlier = order.rows;
    for (int64_t i = 0; i < count; ++i)
      order.rows[i] = earlier[(i / after / size * size + positions[i / after % size]) * after + i % after];
  }
  return order;
}

// `shape` as axes that span order.outer, axes that span the rows, and the rest.
struct RowAxes {
  int first;
  Ints dims;
};

std::optional<RowAxes> row_axes_of(const Shape& shape, const RowOrder& order) {
  for (auto first = shape.begin(); first != shape.end(); ++first) {
    if (*first == 1 || product({shape.begin(), first}) != order.outer) continue;
    for (auto end = first + 1; end <= shape.end(); ++end) {
      const std::optional<Ints> dims = constants_of(Shape(first, end));
      if (dims && element_count(*dims) == std::ssize(order.rows))
        return RowAxes{static_cast<int>(first - shape.begin()), *dims};
    }
  }
  return std::nullopt;
}

bool replace_by_gather(Rewriter& rw, Node& root, Value* source, const RowOrder& order, int old_nodes) {
  const Shape &from = *rw.shape(source), &to = *rw.shape(root.output());
  const std::optional<RowAxes> in_source = row_axes_of(from, order), in_result = row_axes_of(to, order);
  const int64_t count = std::ssize(order.rows);
  Shape view{order.outer, count, order.inner};
  int axis = 1;
  if (const auto& axes = in_source && (in_source->dims.size() == 1 || !in_result) ? in_source : in_result) {
    view = &axes == &in_source ? from : to;
    axis = axes->first;
    view.erase(view.begin() + axis + 1, view.begin() + axis + std::ssize(axes->dims));
    view[axis] = count;
  }
  // Gather copies row by row, which is slow for short rows unless there are few for each sample.
  constexpr int64_t kShortRow = 8, kFewRows = 256;
  if (order.inner.constant().value_or(kShortRow) < kShortRow && (axis > 1 || count > kFewRows)) return false;
  const Ints index_dims = in_result && in_result->first == axis ? in_result->dims : Ints{count};
  Shape gathered = view;
  gathered.insert(gathered.erase(gathered.begin() + axis), index_dims.begin(), index_dims.end());
  const auto first = plan_reshaping(rw, from, view), last = plan_reshaping(rw, gathered, to, free_axis_of(rw, root));
  if (!first || !last || (first->op != Op::Identity ? 2 : 1) + (last->op != Op::Identity ? 1 : 0) >= old_nodes)
    return false;
  if (4 * count > rw.growth_limit()) return false;
  Value* indices = rw.constant(Tensor::from_ints(ElemType::int32, index_dims, order.rows));
  return rw.replace(root, emit_reshaping(rw, rw.gather(emit_reshaping(rw, source, *first), indices, axis), *last));
}

// a chain of reshapes, Transposes, Gathers and rolls that only rearranges rows -> Gather, if that takes fewer nodes
// Sound: the indices are what the chain makes of the rows' own numbers, and the axes around them are proved to stay.
bool gather_shuffles(Rewriter& rw, Node& root) {
  if (!rw.shape(root.output()) || rw.fact(root.output()).elements || !rw.has(Op::Gather, rw.type(root.output())))
    return false;
  std::vector<Shuffle> steps;
  int nodes = 0;
  for (const Node* node = &root; node && steps.size() < kMaxShuffleSteps;) {
    std::optional<Shuffle> step = as_shuffle(rw, *node);
    if (!step) break;
    const bool shuffles_channels = permutation_behind(rw, node->output()) == Ints{0, 2, 1, 3, 4};
    if (shuffles_channels && rw.target().prefers("written-channel-shuffle"))
      return rw.decline("the target has a faster kernel for the written form");
    nodes += step->nodes;
    const bool is_unshared =
        step->source->use_count() == std::max(step->nodes - 1, 1) && &step->source->graph() == &root.graph();
    node = is_unshared ? rw.producer(step->source) : nullptr;
    steps.push_back(std::move(*step));
  }
  for (; steps.size() >= 2; nodes -= steps.back().nodes, steps.pop_back()) {
    const std::optional<RowOrder> order = compose_shuffles(steps);
    if (order && replace_by_gather(rw, root, steps.back().source, *order, nodes)) return true;
  }
  return false;
}

// Split(Gather(x, i)) in two along that axis -> a Gather for each half, which copies once instead of twice
// Sound: position j of the whole is position i[j] of x.
bool gather_halves(Rewriter& rw, Node& split) {
  const Node* gather = split.output_count() == 2 ? rw.sole_producer(split.input(0), Op::Gather) : nullptr;
  const std::optional<int> axis = gather && rw.rank(gather->input(1)) == 1 ? axis_of(rw, *gather) : std::nullopt;
  const std::optional<Ints> sizes =
      axis && axis == axis_of(rw, split) ? sizes_along(rw, split.outputs(), *axis) : std::nullopt;
  const std::optional<Ints> indices = sizes ? constant_ints(gather->input(1)) : std::nullopt;
  if (!indices) return false;
  const auto half = [&](std::span<const int64_t> positions) {
    return rw.gather(gather->input(0),
                     rw.constant(Tensor::from_ints(rw.type(gather->input(1)), {std::ssize(positions)}, positions)),
                     *axis);
  };
  return rw.replace(
      split, Values{half(std::span(*indices).first(sizes->front())), half(std::span(*indices).last(sizes->back()))});
}

bool may_end_shuffle(Op op) {
  return is_reshape_like(op) || op == Op::Transpose || op == Op::Concat || op == Op::Gather;
}

}  // namespace

Rules rules_for_shuffles() {
  return {
      {"gather-shuffles", "Turns a channel shuffle, or rolled and partitioned windows, into one Gather",
       Exactness::bitwise, may_end_shuffle, gather_shuffles, Stage::finish},
      {"gather-halves",
       "Gathers each half of a result instead of splitting it",
       Exactness::bitwise,
       {Op::Split},
       gather_halves,
       Stage::finish},
  };
}

}  // namespace onnxc::core
