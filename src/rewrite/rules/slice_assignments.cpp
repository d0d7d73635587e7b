// x[..., a:b] = v, which PyTorch exports as a ScatterND whose indices spell out every position.
#include <algorithm>
#include <cmath>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

// A tensor of indices that counts up from `first` along `axis` and is the same along all others.
struct IndexRamp {
  int64_t first;
  std::optional<int> axis;  // None if every element is `first`.
};

std::optional<IndexRamp> constant_ramp(const Tensor& tensor) {
  constexpr int64_t kMaxRampLength = 4096;
  if (tensor.size() < 1 || tensor.size() > kMaxRampLength || !is_integer(tensor.type())) return std::nullopt;
  const Ints numbers = tensor.to_ints();
  if (numbers == Ints(numbers.size(), numbers[0])) return IndexRamp{numbers[0], std::nullopt};
  const auto axis = std::find(tensor.dims().begin(), tensor.dims().end(), tensor.size());
  if (axis == tensor.dims().end() || numbers[0] < 0 || numbers[0] > INT32_MAX) return std::nullopt;
  if (numbers != iota(tensor.size(), numbers[0])) return std::nullopt;
  return IndexRamp{numbers[0], static_cast<int>(axis - tensor.dims().begin())};
}

std::optional<IndexRamp> ramp_of(const Rewriter& rw, const Value* value, int moves = 0) {
  constexpr int kMaxMoves = 6;
  if (const Tensor tensor = value->constant()) return constant_ramp(tensor);
  const Node* node = rw.producer(value);
  if (!node || !rw.shape(value) || moves > kMaxMoves) return std::nullopt;
  if (node->is(Op::Range)) {
    const bool counts = constant_scalar(node->input(0)) == 0.0 && constant_scalar(node->input(2)) == 1.0;
    return counts ? std::optional(IndexRamp{0, 0}) : std::nullopt;
  }
  if (!node->is(Op::Expand) && !is_reshape_like(node->op())) {
    const std::optional<double> number = uniform_value(rw, value);
    if (!number || !(std::abs(*number) < INT32_MAX)) return std::nullopt;
    return IndexRamp{static_cast<int64_t>(*number), std::nullopt};
  }
  std::optional<IndexRamp> ramp = ramp_of(rw, node->input(0), moves + 1);
  if (!ramp || !ramp->axis) return ramp;
  const Shape &from = *rw.shape(node->input(0)), &to = *rw.shape(value);
  const Expr length = from[*ramp->axis];
  if (length == 1) return IndexRamp{ramp->first, std::nullopt};
  ramp->axis = node->is(Op::Expand) ? std::optional<int>(*ramp->axis + std::ssize(to) - std::ssize(from))
                                    : axis_after_unit_reshape(from, *ramp->axis, to);
  return ramp->axis && to[*ramp->axis] == length ? ramp : std::nullopt;
}

// The positions that a ScatterND writes: all but on `axis`, where they are `count` from `first`.
struct AssignedBlock {
  std::optional<int> axis;
  int64_t first = 0, count = 0;
};

// `coordinates` has one tensor of the shape `grid` for each leading axis of `data`.
std::optional<AssignedBlock> assigned_block(const Rewriter& rw, const Values& coordinates, Shape grid,
                                            const Shape& data) {
  AssignedBlock block;
  int last_ramp_axis = -1;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const std::optional<IndexRamp> ramp = ramp_of(rw, coordinates[axis]);
    if (!ramp || rw.rank(coordinates[axis]) != std::ssize(grid)) return std::nullopt;
    Expr count = 1;
    if (ramp->axis) {
      if (*ramp->axis <= last_ramp_axis) return std::nullopt;
      last_ramp_axis = *ramp->axis;
      count = (*rw.shape(coordinates[axis]))[last_ramp_axis];
      grid[last_ramp_axis] = 1;
    }
    if (ramp->first == 0 && count == data[axis]) continue;
    const std::optional<int64_t> size = data[axis].constant(), length = count.constant();
    if (block.axis || !size || !length || *length < 1) return std::nullopt;
    block = {axis, ramp->first < 0 ? ramp->first + *size : ramp->first, *length};
    if (block.first < 0 || block.first > *size - block.count) return std::nullopt;
  }
  // Along any other axis of the grid a position would be written more than once.
  grid.back() = 1;
  return grid == Shape(grid.size(), 1) ? std::optional(block) : std::nullopt;
}

// Appends data[first:end]. It is cut from the parts of an earlier assignment, whose Concat then goes.
void append_kept_range(Rewriter& rw, Values& pieces, Value* data, int axis, int64_t first, int64_t end) {
  const Node* concat = rw.sole_producer(data, Op::Concat);
  const bool is_pieced =
      concat && concat->input_count() <= 4 && axis_of(rw, *concat) == axis && sizes_along(rw, concat->inputs(), axis);
  int64_t offset = 0;
  for (Value* part : is_pieced ? concat->inputs() : Values{data}) {
    const int64_t size = *constant_dim(rw, part, axis);
    const int64_t from = std::max<int64_t>(first - offset, 0), to = std::min(end - offset, size);
    if (from < to) pieces.push_back(to - from == size ? part : emit_selection(rw, {part, axis, {from, to - from, 1}}));
    offset += size;
  }
}

// ScatterND(x, grid of all positions with one axis narrowed to a:b, v) -> Concat(x[:a], v, x[b:]) on that axis
// Sound: each coordinate is proved to count along an axis of its own, in order, so v lands once and unpermuted.
bool concat_slice_assignments(Rewriter& rw, Node& scatter) {
  Value *data = scatter.input(0), *indices = scatter.input(1), *updates = scatter.input(2);
  if (!rw.shape(data) || rw.rank(indices).value_or(0) < 1) return false;
  const Node* concat = rw.producer(indices);
  if (concat && is_reshape_like(concat->op())) concat = rw.producer(concat->input(0));
  if (!concat || !concat->is(Op::Concat) || !rw.shape(concat->output())) return false;
  const Shape grid = *rw.shape(concat->output());
  const int depth = concat->input_count();
  if (axis_of(rw, *concat) != std::ssize(grid) - 1 || depth > *rw.rank(data) || rw.shape(indices)->back() != depth ||
      sizes_along(rw, concat->inputs(), *axis_of(rw, *concat)) != Ints(depth, 1)) {
    return false;
  }
  Shape shape = *rw.shape(data);
  const std::optional<AssignedBlock> block = assigned_block(rw, concat->inputs(), grid, shape);
  if (!block) return false;
  if (string_attribute(scatter, "reduction") != "none") return rw.decline("it accumulates");
  const int64_t size = block->axis ? *shape[*block->axis].constant() : 0;
  if (block->axis) shape[*block->axis] = block->count;
  const std::optional<Reshaping> plan = plan_reshaping(rw, rw.shape(updates), shape);
  if (!plan) return false;
  Value* assigned = emit_reshaping(rw, updates, *plan);
  if (!block->axis) return rw.replace(scatter, assigned);
  Values pieces;
  append_kept_range(rw, pieces, data, *block->axis, 0, block->first);
  pieces.push_back(assigned);
  append_kept_range(rw, pieces, data, *block->axis, block->first + block->count, size);
  return rw.replace(scatter, rw.concat(pieces, *block->axis));
}

}  // namespace

Rules rules_for_slice_assignments() {
  return {{"concat-slice-assignments",
           "Turns a ScatterND that assigns to a slice into a Concat, without its computed indices",
           Exactness::bitwise,
           {Op::ScatterND},
           concat_slice_assignments}};
}

}  // namespace onnxc::core
