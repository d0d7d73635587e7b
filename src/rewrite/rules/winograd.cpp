// Winograd's minimal filtering, written with standard operators.
//
// Along the last axis, 4 outputs of a kernel of r taps take 4 + r - 1 products instead of 4 r: the input and the kernel
// are evaluated as polynomials at that many points, multiplied point by point, and interpolated (Toom-Cook). The three
// steps are a strided Conv, a Conv with one group for each point, and a MatMul.
#include <algorithm>
#include <cmath>

#include "rewrite/convolution.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

constexpr int64_t kTile = 4;
// Errors grow quickly with further points. The last point is always infinity, which stands for the top coefficient.
constexpr std::array<double, 7> kPoints{0, 1, -1, 0.5, -2, 2, -0.5};
constexpr int64_t kPointOfOne = 1;

struct Tiling {
  // A kernel too long for the points is cut into pieces of one tile, which the grouped Conv then sums over.
  explicit Tiling(int64_t kernel)
      : taps(kTile + kernel - 2 <= std::ssize(kPoints) ? kernel : kTile),
        pieces((kernel + taps - 1) / taps),
        points(kTile + taps - 1) {}
  int64_t taps, pieces, points;

  // What the coefficient of x^power contributes at a point, in a polynomial of `count` coefficients.
  double power_at(int64_t point, int64_t power, int64_t count) const {
    return point + 1 < points ? std::pow(kPoints[point], static_cast<double>(power)) : power + 1 == count ? 1 : 0;
  }

  // The coefficients of the polynomial that is 1 at one point and 0 at the others (Lagrange's basis).
  std::vector<double> basis(int64_t point) const {
    std::vector<double> coefficients(points);
    coefficients[0] = 1;
    for (int64_t other = 0; other + 1 < points; ++other) {
      if (other == point) continue;
      const double divisor = point + 1 < points ? kPoints[point] - kPoints[other] : 1;
      for (int64_t i = points - 1; i >= 0; --i)
        coefficients[i] = ((i > 0 ? coefficients[i - 1] : 0) - kPoints[other] * coefficients[i]) / divisor;
    }
    return coefficients;
  }
};

// [point, tap of the kernel, piece].
Tensor kernel_transform(const Tiling& tiling, int64_t kernel) {
  std::vector<double> numbers(tiling.points * kernel * tiling.pieces);
  for (int64_t point = 0; point < tiling.points; ++point) {
    for (int64_t tap = 0; tap < kernel; ++tap) {
      numbers[(point * kernel + tap) * tiling.pieces + tap / tiling.taps] =
          tiling.power_at(point, tap % tiling.taps, tiling.taps);
    }
  }
  return Tensor::from_doubles(ElemType::float32, {tiling.points, kernel, tiling.pieces}, numbers);
}

// With a dilation, each of its phases is a signal of its own. [phase and point, 1, 1, position and phase].
Tensor input_transform(const Tiling& tiling, int64_t phases) {
  const int64_t size = phases * tiling.points;
  std::vector<double> numbers(size * size);
  for (int64_t row = 0; row < size; ++row) {
    const std::vector<double> basis = tiling.basis(row % tiling.points);
    for (int64_t i = 0; i < tiling.points; ++i) numbers[row * size + i * phases + row / tiling.points] = basis[i];
  }
  return Tensor::from_doubles(ElemType::float32, {size, 1, 1, size}, numbers);
}

// [position and phase, phase and point].
Tensor output_transform(const Tiling& tiling, int64_t phases) {
  const int64_t size = phases * tiling.points;
  std::vector<double> numbers(kTile * phases * size);
  for (int64_t column = 0; column < size; ++column) {
    for (int64_t i = 0; i < kTile; ++i) {
      numbers[(i * phases + column / tiling.points) * size + column] =
          tiling.power_at(column % tiling.points, i, kTile);
    }
  }
  return Tensor::from_doubles(ElemType::float32, {kTile * phases, size}, numbers);
}

// The value at the point 1 goes into every output with weight 1.
Value* bias_at_point_of_one(Rewriter& rw, const Convolution& conv, const Tiling& tiling) {
  if (!conv.bias) return nullptr;
  const std::vector<double> bias = conv.bias->constant().to_doubles();
  std::vector<double> numbers(tiling.points * conv.outputs);
  std::copy(bias.begin(), bias.end(), numbers.begin() + kPointOfOne * conv.outputs);
  return rw.constant(Tensor::from_doubles(ElemType::float32, {std::ssize(numbers)}, numbers));
}

// For a convolution in two dimensions. Sizes are read at run time; other rules fold those that are known.
Value* emit_winograd(Rewriter& rw, const Convolution& conv) {
  const int64_t kernel = conv.kernel[1], phases = conv.dilations[1];
  const Tiling tiling(kernel);
  const auto dim = [&](Value* value, int64_t axis) {
    return rw.gather(rw.emit(Op::Shape, {value}), rw.ints({axis}), 0);
  };
  const auto times = [&](Value* size, int64_t factor) { return rw.emit(Op::Mul, {size, rw.ints({factor})}); };
  const auto reshape = [&](Value* value, Values target) {
    return rw.emit(Op::Reshape, {value, rw.concat(std::move(target), 0)});
  };
  Value *batch = dim(conv.data, 0), *height = dim(conv.data, 2);

  // The end is padded to whole tiles and whole pieces.
  const int64_t extra = (kTile + tiling.pieces * tiling.taps - kernel) * phases - 1;
  Value* rows = reshape(conv.data, {rw.ints({0, 1}), times(height, conv.inputs), rw.ints({0})});
  Value* tiles = rw.emit(Op::Conv, {rows, rw.constant(input_transform(tiling, phases))},
                         {{"kernel_shape", Ints{1, phases * tiling.points}},
                          {"pads", Ints{0, conv.pads[1], 0, conv.pads[3] + extra}},
                          {"strides", Ints{1, kTile * phases}}});
  tiles = reshape(tiles, {times(batch, phases), rw.ints({tiling.points * conv.inputs}), height, rw.ints({0})});

  // The transformed kernel is about twice as large, so the file keeps the old one and the runtime folds this MatMul.
  Value* taps = rw.constant(conv.weights.reshaped({conv.weights.size() / kernel, kernel}));
  Value* weights = rw.reshape(rw.emit(Op::MatMul, {taps, rw.constant(kernel_transform(tiling, kernel))}),
                              {tiling.points * conv.outputs, conv.inputs, conv.kernel[0], tiling.pieces});
  Convolution by_point = conv;
  by_point.groups = tiling.points;
  by_point.kernel[1] = tiling.pieces;
  by_point.dilations[1] = 1;
  by_point.pads[1] = by_point.pads[3] = 0;
  Value* products = rw.emit(Op::Conv, {tiles, weights, bias_at_point_of_one(rw, conv, tiling)}, by_point.attributes());

  Value *new_height = dim(products, 2), *tile_count = dim(products, 3);
  Value* columns = times(rw.emit(Op::Mul, {new_height, tile_count}), conv.outputs);
  Value* result = reshape(products, {batch, rw.ints({phases * tiling.points}), columns});
  result = rw.transpose(rw.emit(Op::MatMul, {rw.constant(output_transform(tiling, phases)), result}), {0, 2, 1});
  result = reshape(result, {rw.ints({0, conv.outputs}), new_height, times(tile_count, kTile * phases)});
  Value* width = rw.emit(Op::Add, {dim(conv.data, 3), rw.ints({conv.pads[1] + conv.pads[3] - (kernel - 1) * phases})});
  return rw.emit(Op::Slice, {result, rw.ints({0}), width, rw.ints({3})});
}

// The transforms cost a fixed amount for each element, so they need enough channels to be repaid.
Gain gain_of_winograd(const Convolution& conv) {
  constexpr int64_t kProductsPerPhase = 48;
  const int64_t products = conv.weights.size() / (conv.inputs + conv.outputs);
  const bool pays = products >= kProductsPerPhase * (conv.dilations[1] + 1) && conv.outputs >= 16 && conv.inputs >= 16;
  return pays ? Gain::possible : Gain::unlikely;
}

// Whether it is a convolution in one dimension that is written in two, on an image of width 1.
bool runs_down_a_column(const Rewriter& rw, const Convolution& conv) {
  return conv.kernel.size() == 2 && conv.kernel[1] == 1 && conv.pads[1] == 0 && conv.pads[3] == 0 &&
         constant_dim(rw, conv.data, 3) == 1;
}

// Each output of a tile inherits the rounding error of the largest weight, even one that only meets padding.
bool has_outlying_weight(const Tensor& weights) {
  constexpr double kLargestRatio = 256;
  std::vector<double> sizes = weights.to_doubles();
  for (double& size : sizes) size = std::isnan(size) ? INFINITY : std::abs(size);
  const auto typical = sizes.begin() + std::ssize(sizes) * 7 / 8;
  std::ranges::nth_element(sizes, typical);
  return !sizes.empty() && std::ranges::max(sizes) > kLargestRatio * *typical;
}

// Conv -> the three steps above, with about half the multiplications
// Sound: the identity is exact in real numbers. In floats, an output's error is relative to the largest input of its
// tile, a NaN or an infinity spreads over the tile, and an image without rows or columns is refused. So no target
// prefers it: --tune checks it on the user's data.
bool winograd_convolutions(Rewriter& rw, Node& node) {
  std::optional<Convolution> conv = as_convolution(node);
  if (!conv || conv->groups != 1 || conv->inputs < 2 || conv->kernel.size() > 2 || rw.opset() < 10) return false;
  const bool has_one_axis = conv->kernel.size() == 1, was_laid = has_one_axis || runs_down_a_column(rw, *conv);
  if (was_laid) conv->lay_along_width();
  const int64_t pieces = Tiling(conv->kernel[1]).pieces;
  constexpr int64_t kMaxPhases = 16, kMaxPieces = 8;
  if (conv->kernel[1] < 3 || conv->strides[1] != 1 || conv->dilations[1] > kMaxPhases || pieces > kMaxPieces)
    return false;
  if (rw.shape(conv->data) && std::ranges::count(*rw.shape(conv->data), 0) > 0) return false;
  if (!rw.chooses(site_of(node), gain_of_winograd(*conv))) return false;
  if (!tolerates_rounding(rw, node)) return false;
  if (has_outlying_weight(conv->weights)) return rw.decline("one weight is so large that it would absorb the others");
  if (was_laid) conv->data = rw.unsqueeze(has_one_axis ? conv->data : rw.squeeze(conv->data, {3}), {2});
  Value* result = emit_winograd(rw, *conv);
  if (was_laid) result = rw.squeeze(result, {2});
  return rw.replace(node, was_laid && !has_one_axis ? rw.unsqueeze(result, {3}) : result);
}

}  // namespace

Rules rules_for_winograd() {
  return {
      {"winograd-convolutions",
       "Computes a convolution with about half the multiplications, and larger rounding errors",
       Exactness::rounding,
       {Op::Conv},
       winograd_convolutions,
       Stage::finish},
  };
}

}  // namespace onnxc::core
