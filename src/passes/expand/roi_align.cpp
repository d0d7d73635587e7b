// RoiAlign, through GridSample where that fits, and otherwise one region at a time.
#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMostSamples = 1 << 16;  // In one region.

// Before opset 16 there is no such attribute, and coordinates are not shifted.
bool shifts_by_half_a_pixel(const Lowering& cx) { return cx.text("coordinate_transformation_mode") == "half_pixel"; }

// Where each sample lies in its region, as fractions (x, y), bin after bin.
Tensor sample_fractions(ElemType type, int64_t rows, int64_t columns, int64_t ratio) {
  const auto fraction = [&](int64_t bin, int64_t sample, int64_t bins) {
    return (static_cast<double>(bin * ratio + sample) + 0.5) / static_cast<double>(bins * ratio);
  };
  std::vector<double> fractions;
  for (int64_t bin = 0; bin < rows * columns; ++bin) {
    for (int64_t sample = 0; sample < ratio * ratio; ++sample) {
      fractions.push_back(fraction(bin % columns, sample % ratio, columns));
      fractions.push_back(fraction(bin / columns, sample / ratio, rows));
    }
  }
  return Tensor::from_doubles(type, {std::ssize(fractions) / 2, 2}, fractions);
}

// As GridSample's coordinates: [images, regions, samples, 2]. A sample up to one pixel outside the image reads its
// border. One farther out, or of a region in another image, is sent where the padding makes it zero.
Value* sampling_grid(Lowering& cx, Value* boxes, Value* fractions) {
  const Values corners =
      cx.split(cx.unsqueeze(cx.mul(boxes, cx.like(boxes, cx.real("spatial_scale"))), {0, 2}), 3, {2, 2});
  const bool is_shifted = shifts_by_half_a_pixel(cx);
  Value* extent = cx.sub(corners[1], corners[0]);
  if (!is_shifted) extent = cx.emit(Op::Max, {extent, cx.like(boxes, 1)});
  Value* half = cx.mul(cx.as_type_of(cx.gather(cx.sizes(cx.input(0)), cx.ints({3, 2}), 0), boxes), cx.like(boxes, 0.5));
  Value* edge = cx.sub(half, cx.like(boxes, 0.5));  // From the middle of the image to that of its last pixel.
  Value* position = cx.add(corners[0], cx.mul(extent, fractions));
  Value* offset = cx.sub(position, is_shifted ? half : edge);
  Value* is_lost = cx.less(cx.add(edge, cx.like(boxes, 1)), cx.emit(Op::Abs, {offset}));
  if (cx.fixed_dim(cx.input(0), 0) != 1) {
    Value* images = cx.unsqueeze(cx.iota(cx.size(cx.input(0), 0)), {1, 2, 3});
    Value* is_own = cx.equal(images, cx.unsqueeze(cx.input(2), {1, 2}));
    is_lost = cx.emit(Op::Or, {is_lost, cx.emit(Op::Not, {is_own})});
  }
  Value* clamped = cx.emit(Op::Max, {cx.emit(Op::Min, {offset, edge}), cx.emit(Op::Neg, {edge})});
  return cx.where(is_lost, cx.like(boxes, 3), cx.div(clamped, half));
}

// Averaging a fixed number of samples in each bin is a GridSample and a sum.
void roi_align_by_sampling(Lowering& cx) {
  const int64_t rows = cx.integer("output_height"), columns = cx.integer("output_width");
  const int64_t ratio = cx.integer("sampling_ratio");
  Value* boxes = cx.widened(cx.input(1));
  Value* grid = sampling_grid(cx, boxes, cx.constant(sample_fractions(cx.type_of(boxes), rows, columns, ratio)));
  Value* sampled = cx.emit(Op::GridSample, {cx.widened(cx.input(0)), grid});
  Value* bins = cx.reshape(sampled, {0, 0, 0, rows, columns, ratio * ratio});
  Value* sums = cx.transpose(cx.reduce(Op::ReduceSum, bins, {0, 5}, false), {1, 0, 2, 3});
  cx.replace({cx.as_type_of(cx.div(sums, cx.like(boxes, static_cast<double>(ratio * ratio))), cx.input(0))});
}

// The pixels that a region reads along one axis, and their weights, both as [bins, 2 * samples in a bin].
struct RegionTaps {
  Value *indices, *weights, *samples;
};

// `start` and `end` are lists of one, in pixels.
RegionTaps region_taps(Lowering& cx, Value* start, Value* end, int64_t axis, int64_t bins) {
  const auto number = [&](double value) { return cx.like(start, value); };
  const auto at_least = [&](Value* x, Value* bound) { return cx.where(cx.less(x, bound), bound, x); };
  const auto at_most = [&](Value* x, Value* bound) { return cx.where(cx.less(bound, x), bound, x); };
  Value* extent = shifts_by_half_a_pixel(cx) ? cx.sub(end, start) : at_least(cx.sub(end, start), number(1));
  Value* bin = cx.div(extent, number(static_cast<double>(bins)));
  const auto ratio = static_cast<double>(cx.integer("sampling_ratio"));
  Value* wanted = ratio > 0 ? cx.reshape(number(ratio), {1}) : cx.emit(Op::Ceil, {bin});
  // A region without samples gives zeros, so it gets one sample of weight 0.
  Value* samples = at_least(wanted, number(1));
  Value* within = cx.add(cx.as_type_of(cx.iota(cx.cast(samples, ElemType::int64)), start), number(0.5));
  Value* bin_starts = cx.add(start, cx.mul(cx.unsqueeze(cx.as_type_of(cx.iota(cx.ints({bins})), start), {1}), bin));
  Value* x = cx.add(bin_starts, cx.div(cx.mul(within, bin), samples));
  Value* size = cx.as_type_of(cx.size(cx.input(0), axis), start);
  Value* is_lost =
      cx.emit(Op::Or, {cx.emit(Op::Or, {cx.less(x, number(-1)), cx.less(size, x)}), cx.less(wanted, samples)});
  Value* last = cx.sub(size, number(1));
  x = at_most(at_least(x, number(0)), last);
  Value* low = cx.cast(x, ElemType::int64);
  Value* fraction = cx.sub(x, cx.as_type_of(low, x));
  Value* high = cx.cast(at_most(cx.add(cx.as_type_of(low, x), number(1)), last), ElemType::int64);
  const Values weights = {cx.where(is_lost, number(0), cx.sub(number(1), fraction)),
                          cx.where(is_lost, number(0), fraction)};
  return {cx.concat({low, high}, 1), cx.concat(weights, 1), samples};
}

// The number of samples may differ from region to region. In "max" mode the standard takes the largest of the weighted
// pixels, not of the interpolated samples.
void roi_align_by_loop(Lowering& cx) {
  const int64_t rows = cx.integer("output_height"), columns = cx.integer("output_width");
  Value* boxes = cx.widened(cx.input(1));
  boxes = cx.mul(boxes, cx.like(boxes, cx.real("spatial_scale")));
  if (shifts_by_half_a_pixel(cx)) boxes = cx.sub(boxes, cx.like(boxes, 0.5));
  // With the images one below the other, as [channels, images * height, width], no trip copies a whole image.
  Value* images = cx.transpose(cx.widened(cx.input(0)), {1, 0, 2, 3});
  images = cx.emit(Op::Reshape, {images, cx.concat({cx.ints({0, -1}), cx.size(cx.input(0), 3)}, 0)});
  Value* first_rows = cx.mul(cx.input(2), cx.size(cx.input(0), 2));
  const Values pooled = cx.loop(cx.squeeze(cx.size(boxes, 0), {0}), {}, 1, [&](Value* trip, const Values&) {
    const Values box = cx.split(cx.gather(boxes, trip, 0), 0, {1, 1, 1, 1});
    const RegionTaps down = region_taps(cx, box[1], box[3], 2, rows),
                     across = region_taps(cx, box[0], box[2], 3, columns);
    Value* lines = cx.gather(images, cx.add(down.indices, cx.gather(first_rows, trip, 0)), 1);
    Value* terms =
        cx.mul(cx.gather(lines, across.indices, 3), cx.mul(cx.unsqueeze(down.weights, {2, 3}), across.weights));
    if (cx.text("mode") == "max") return Values{cx.reduce(Op::ReduceMax, terms, {2, 4}, false)};
    return Values{cx.div(cx.reduce(Op::ReduceSum, terms, {2, 4}, false), cx.mul(down.samples, across.samples))};
  });
  // After no trips, only a Reshape gives the stack its sizes.
  Value* shape = cx.concat({cx.ints({-1}), cx.size(cx.input(0), 1), cx.ints({rows, columns})}, 0);
  cx.replace({cx.as_type_of(cx.emit(Op::Reshape, {pooled.front(), shape}), cx.input(0))});
}

}  // namespace

void expand_roi_align(Lowering& cx) {
  const int64_t rows = cx.integer("output_height"), columns = cx.integer("output_width");
  const int64_t ratio = cx.integer("sampling_ratio");
  if (rows < 1 || columns < 1 || ratio < 0) refuse("a count among its attributes is not positive");
  const int64_t samples = element_count(Ints{rows, columns, ratio, ratio}).value_or(INT64_MAX);
  const bool has_grid_sample = find_schema(Op::GridSample, cx.target()) != nullptr;
  if (has_grid_sample && cx.text("mode") == "avg" && samples > 0 && samples <= kMostSamples)
    return roi_align_by_sampling(cx);
  roi_align_by_loop(cx);
}

}  // namespace onnxc::core
