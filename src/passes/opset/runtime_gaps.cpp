// Versions that the standard has and ONNX Runtime's CPU kernels lack. Stepping up to one would stop a model that ran.
#include <algorithm>
#include <array>

#include "passes/opset/converter.h"
#include "passes/opset/steps.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMostSamples = 1 << 16;  // In one region.

void warn_of_missing_kernel(Lowering& cx) {
  cx.converter().warn(cx.subject(), cat("ONNX Runtime 1.32 runs ", cx.subject().op_type(), " only up to opset 21"));
}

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
  const bool is_shifted = cx.text("coordinate_transformation_mode") == "half_pixel";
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
  const std::optional<int64_t> samples = element_count(Ints{rows, columns, ratio, ratio});
  if (cx.text("mode") != "avg" || !samples || *samples == 0 || *samples > kMostSamples)
    return warn_of_missing_kernel(cx);
  Value* boxes = cx.widened(cx.input(1));
  Value* grid = sampling_grid(cx, boxes, cx.constant(sample_fractions(cx.type_of(boxes), rows, columns, ratio)));
  Value* sampled = cx.emit(Op::GridSample, {cx.widened(cx.input(0)), grid});
  Value* bins = cx.reshape(sampled, {0, 0, 0, rows, columns, ratio * ratio});
  Value* sums = cx.transpose(cx.reduce(Op::ReduceSum, bins, {0, 5}, false), {1, 0, 2, 3});
  cx.replace({cx.as_type_of(cx.div(sums, cx.like(boxes, static_cast<double>(ratio * ratio))), cx.input(0))});
  cx.converter().warn(cx.subject(),
                      "RoiAlign was written out with GridSample, as ONNX Runtime 1.32 runs it only up to opset 21");
}

constexpr Step kRuntimeGapSteps[] = {
    {Op::Bernoulli, 22, warn_of_missing_kernel, nullptr},
    {Op::GlobalLpPool, 22, warn_of_missing_kernel, nullptr},
    {Op::MaxRoiPool, 22, warn_of_missing_kernel, nullptr},
    {Op::Multinomial, 22, warn_of_missing_kernel, nullptr},
    {Op::RandomNormal, 22, warn_of_missing_kernel, nullptr},
    {Op::RandomNormalLike, 22, warn_of_missing_kernel, nullptr},
    {Op::RandomUniform, 22, warn_of_missing_kernel, nullptr},
    {Op::RandomUniformLike, 22, warn_of_missing_kernel, nullptr},
    {Op::RoiAlign, 22, roi_align_by_sampling, nullptr},
};

}  // namespace

std::span<const Step> runtime_gap_steps() { return kRuntimeGapSteps; }

bool runs_by_definition(Op op, ElemType type, int opset) {
  constexpr std::array kActivations{Op::Elu,  Op::HardSigmoid, Op::HardSwish, Op::LeakyRelu,      Op::Mish,
                                    Op::Selu, Op::Softplus,    Op::Softsign,  Op::ThresholdedRelu};
  return type == ElemType::float64 && opset <= 18 && opset >= (op == Op::LeakyRelu ? 16 : 18) &&
         std::ranges::count(kActivations, op) > 0;
}

}  // namespace onnxc::core
