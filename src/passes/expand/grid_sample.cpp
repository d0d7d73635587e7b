// GridSample as one Gather of the pixels around each position, and a weighted sum of them.
#include "passes/expand/expansions.h"
#include "passes/expand/resize.h"

namespace onnxc::core {
namespace {

// `size` is a list of one.
Value* pixel_coordinates(Lowering& cx, Value* normalized, Value* size) {
  Value* one = cx.like(normalized, 1);
  Value* two = cx.like(normalized, 2);
  Value* length = cx.as_type_of(size, normalized);
  if (cx.integer("align_corners") != 0) return cx.mul(cx.div(cx.add(normalized, one), two), cx.sub(length, one));
  return cx.div(cx.sub(cx.mul(cx.add(normalized, one), length), one), two);
}

// Brings integer positions into the image. With align_corners the mirror stands on the last pixel, otherwise behind it.
Value* padded_positions(Lowering& cx, Value* positions, Value* size) {
  Value* zero = cx.int64(0);
  Value* last = cx.sub(size, cx.int64(1));
  if (cx.text("padding_mode") != "reflection")
    return cx.where(cx.less(last, positions), last, cx.where(cx.less(positions, zero), zero, positions));
  const bool aligns = cx.integer("align_corners") != 0;
  Value* period = aligns ? cx.where(cx.equal(last, zero), size, cx.add(last, last)) : cx.add(size, size);
  Value* folded = cx.emit(Op::Mod, {positions, period});
  return cx.where(cx.less(folded, size), folded, cx.sub(aligns ? period : cx.add(size, last), folded));
}

}  // namespace

// Positions have the axes of the grid, and then one axis for the taps along each axis of the image.
void grid_sample_by_gather(Lowering& cx) {
  const int rank = cx.rank_of(cx.input(0)), axes = rank - 2;
  const bool is_nearest = cx.text("mode") == "nearest", is_cubic = cx.text("mode").ends_with("cubic");
  if (axes < 1) refuse("its input has no spatial axis");
  if (!is_nearest && !is_float(cx.type_of(cx.input(0)))) refuse("runtimes disagree on how integers are interpolated");
  Value* grid = cx.widened(cx.input(1));
  Value* rows = cx.unsqueeze(cx.iota(cx.size(cx.input(0), 0)), axis_range(1, 1 + 2 * axes));
  Value* weights = nullptr;
  Value* is_outside = nullptr;
  for (int axis = 0; axis < axes; ++axis) {
    Value* size = cx.size(cx.input(0), 2 + axis);
    Value* normalized =
        cx.unsqueeze(cx.gather(grid, cx.int64(axes - 1 - axis), rank - 1), axis_range(rank - 1, rank - 1 + axes));
    Value* x = pixel_coordinates(cx, normalized, size);
    Value* taps = cx.emit(is_nearest ? Op::Round : Op::Floor, {x});
    if (!is_nearest) {
      const std::vector<double> offsets = is_cubic ? std::vector<double>{-1, 0, 1, 2} : std::vector<double>{0, 1};
      Ints dims(axes - axis, 1);
      dims.front() = std::ssize(offsets);
      taps = cx.add(taps, cx.constant(Tensor::from_doubles(cx.type_of(grid), dims, offsets)));
      Value* distance = cx.emit(Op::Abs, {cx.sub(taps, x)});
      Value* own = is_cubic ? cubic_filter(cx, distance, -0.75) : cx.sub(cx.like(x, 1), distance);
      weights = weights ? cx.mul(weights, own) : own;
    }
    Value* positions = cx.cast(taps, ElemType::int64);
    Value* inside = padded_positions(cx, positions, size);
    Value* was_moved = cx.emit(Op::Not, {cx.equal(positions, inside)});
    is_outside = is_outside ? cx.emit(Op::Or, {is_outside, was_moved}) : was_moved;
    rows = cx.add(cx.mul(rows, size), inside);
  }
  // One row of channels for each pixel of each image.
  Value* image = is_nearest ? cx.input(0) : cx.widened(cx.input(0));
  Value* pixels = cx.emit(Op::Flatten, {cx.transpose(image, moving_axis(rank, 1, rank - 1))}, {{"axis", rank - 1}});
  Value* y = cx.gather(pixels, rows, 0);
  const Ints tap_axes = axis_range(rank - 1, rank - 1 + axes), channel_axis = {rank - 1 + axes};
  if (cx.text("padding_mode") == "zeros") y = cx.where(cx.unsqueeze(is_outside, channel_axis), cx.like(y, 0), y);
  if (weights) y = cx.mul(y, cx.as_type_of(cx.unsqueeze(weights, channel_axis), y));
  y = weights ? cx.reduce(Op::ReduceSum, y, tap_axes, false) : cx.squeeze(y, tap_axes);
  cx.replace({cx.as_type_of(cx.transpose(y, moving_axis(rank, rank - 1, 1)), cx.input(0))});
}

}  // namespace onnxc::core
