// Convolutions that follow an upsampling, computed at the lower resolution.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/evaluate.h"
#include "rewrite/convolution.h"
#include "rewrite/elementwise.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMaxUpsampling = 16;

// Whether a Resize by a whole factor f gives position i the element i // f.
bool repeats_elements(const Node& resize) {
  const op::Resize view(resize);
  if (view.mode() != "nearest" || resize.attribute("axes") || !view.stretches()) return false;
  if (resize.opset() < 11) return true;
  const std::string_view coordinates = view.coordinate_mode(), rounding = string_attribute(resize, "nearest_mode");
  if (coordinates == "asymmetric" || coordinates == "tf_half_pixel_for_nn") return rounding == "floor";
  return (coordinates == "half_pixel" || coordinates == "pytorch_half_pixel") && rounding.starts_with("round_prefer");
}

// How often the Resize that makes only `value` repeats each row and each column; 1 if there is none.
int64_t repeats_in(const Rewriter& rw, const Value* value) {
  const Node* resize = rw.sole_producer(value);
  if (!resize || !(resize->is(Op::Resize) || resize->is(Op::Upsample)) || !repeats_elements(*resize)) return 1;
  const Value* scales = resize->input(op::Resize(*resize).scales_index());
  const std::vector<double> factors =
      scales && scales->is_constant() ? scales->constant().to_doubles() : std::vector<double>();
  const auto& from = rw.shape(resize->input(0));
  for (int64_t factor = 2; factor <= kMaxUpsampling && from && from->size() == 4; ++factor) {
    const auto scale = static_cast<double>(factor);
    const Shape to{(*from)[0], (*from)[1], (*from)[2] * factor, (*from)[3] * factor};
    if (resize->input(3) ? rw.shape(value) == to : factors == std::vector{1.0, 1.0, scale, scale}) return factor;
  }
  return 1;
}

// `value`, which is upsampled `repeats` times, at 1 / `factor` of its resolution.
Value* at_lower_resolution(Rewriter& rw, const Value* value, int64_t repeats, int64_t factor) {
  const Node& resize = *value->producer();
  if (repeats == factor) return resize.input(0);
  const int64_t remaining = repeats / factor;
  const auto scale = static_cast<double>(remaining);
  Values inputs = resize.inputs();
  inputs.resize(op::Resize(resize).scales_index() + 1);
  inputs.back() = rw.constant(Tensor::from_doubles(ElemType::float32, {4}, std::vector{1.0, 1.0, scale, scale}));
  return rw.rebuild(resize, std::move(inputs)).output();
}

// Some of a convolution's input channels.
struct InputPart {
  Values values;
  Ints channels;
};

// What one input element, repeated `factor` times each way, adds to the outputs around it: a ConvTranspose's weights.
Tensor spread_weights(const Tensor& weights, int64_t factor) {
  const Tensor by_input = transposed(weights, {1, 0, 2, 3});
  const std::vector<double> taps = by_input.to_doubles();
  Ints dims = by_input.dims();
  const int64_t height = dims[2], width = dims[3];
  dims[2] += factor - 1;
  dims[3] += factor - 1;
  std::vector<double> spread(*element_count(dims));
  for (int64_t i = 0; i < std::ssize(taps); ++i) {
    const int64_t filter = i / (height * width), top = height - 1 - i / width % height, left = width - 1 - i % width;
    for (int64_t row = top; row < top + factor; ++row) {
      for (int64_t column = left; column < left + factor; ++column)
        spread[(filter * dims[2] + row) * dims[3] + column] += taps[i];
    }
  }
  return Tensor::from_doubles(ElemType::float32, dims, spread);
}

// ConvTranspose scatters its products, at a cost that few channels do not repay.
Gain gain_of_merging_upsampling(int64_t channels) { return channels < 32 ? Gain::unlikely : Gain::possible; }

// Conv(Resize(x)) -> ConvTranspose(x), for a Resize that repeats elements; also for such parts of a Concat
// Sound: the Conv is linear, so the taps that meet copies of one element can be added first. Doubling followed by a 3x3
// kernel then takes 16 products for each input element instead of 36. An infinite input still makes the same outputs
// non-finite, though one that was NaN, from taps of opposite signs, may now be an infinity. So no target prefers
// it: --tune checks it on the user's data.
bool convolve_before_upsampling(Rewriter& rw, Node& node) {
  const Node* concat = rw.sole_producer(node.input(0), Op::Concat);
  if (concat && (axis_of(rw, *concat) != 1 || concat->input_count() > kMaxReadersScanned)) return false;
  const Values parts = concat ? concat->inputs() : Values{node.input(0)};
  Ints repeats;
  int64_t factor = 0;
  for (const Value* part : parts) {
    if (repeats.emplace_back(repeats_in(rw, part)) > 1) factor = std::gcd(factor, repeats.back());
  }
  const std::optional<Convolution> conv = factor > 1 ? as_convolution(node) : std::nullopt;
  if (!conv || conv->groups != 1 || conv->kernel.size() != 2 || !conv->has_unit_steps()) return false;
  Convolution spreading = *conv;
  for (size_t i = 0; i < 4; ++i) {
    spreading.pads[i] = conv->kernel[i % 2] - 1 - conv->pads[i];
    if (spreading.pads[i] < 0 || conv->kernel[i % 2] < 2) return false;
  }
  InputPart low, high;
  for (size_t i = 0; i < parts.size(); ++i) {
    const int64_t channels = concat ? constant_dim(rw, parts[i], 1).value_or(0) : conv->inputs;
    if (channels < 1) return false;
    const Ints range = iota(channels, std::ssize(low.channels) + std::ssize(high.channels));
    Ints& list = (repeats[i] > 1 ? low : high).channels;
    list.insert(list.end(), range.begin(), range.end());
  }
  if (std::ssize(low.channels) + std::ssize(high.channels) != conv->inputs || node.input(1)->use_count() > 1)
    return false;
  if (!rw.chooses(site_of(node), gain_of_merging_upsampling(std::ssize(low.channels)))) return false;
  if (!tolerates_rounding(rw, node)) return false;

  for (size_t i = 0; i < parts.size(); ++i) {
    if (repeats[i] > 1) {
      low.values.push_back(at_lower_resolution(rw, parts[i], repeats[i], factor));
    } else {
      high.values.push_back(parts[i]);
    }
  }
  const Tensor weights = spread_weights(gathered(conv->weights, low.channels, 1), factor);
  spreading.kernel = {weights.dims()[2], weights.dims()[3]};
  spreading.strides = {factor, factor};
  Value* bias = high.values.empty() ? conv->bias : nullptr;
  Value* result =
      rw.emit(Op::ConvTranspose, {rw.concat(low.values, 1), rw.constant(weights), bias}, spreading.attributes());
  if (high.values.empty()) return rw.replace(node, result);
  const Values inputs{rw.concat(high.values, 1), rw.constant(gathered(conv->weights, high.channels, 1)), conv->bias};
  return rw.replace(node, rw.emit(Op::Add, {rw.rebuild(node, inputs).output(), result}));
}

// A ConvTranspose whose square kernels tile the output without overlap.
std::optional<Convolution> as_tiling(const Node* node) {
  std::optional<Convolution> conv = node && node->is(Op::ConvTranspose) ? as_convolution(*node) : std::nullopt;
  const bool tiles = conv && conv->groups == 1 && conv->kernel == Ints(2, conv->kernel[0]) && conv->kernel[0] > 1 &&
                     conv->kernel == conv->strides && conv->dilations == Ints{1, 1} && conv->pads == Ints(4);
  return tiles && node->input(1)->use_count() == 1 ? conv : std::nullopt;
}

// A 1x1 Conv that leaves each tile in the channels, as (group, row, column, channel), for so many groups of inputs.
Value* tiles_in_channels(Rewriter& rw, const Convolution& tiling, Value* data, int64_t groups) {
  const int64_t area = tiling.kernel[0] * tiling.kernel[1];
  const Tensor weights =
      transposed(tiling.weights, {2, 3, 1, 0}).reshaped({area * tiling.outputs, tiling.inputs, 1, 1});
  Values inputs{data, rw.constant(concatenated(std::vector(groups, weights), 0))};
  if (tiling.bias) inputs.push_back(rw.constant(concatenated(std::vector(groups * area, tiling.bias->constant()), 0)));
  return rw.emit(Op::Conv, std::move(inputs), {{"kernel_shape", Ints{1, 1}}, {"group", groups}});
}

// ConvTranspose(f(ConvTranspose(x))) -> DepthToSpace(Conv(f(Conv(x)))), for kernels that equal their strides
// Sound: each element of x gives one tile, which a 1x1 Conv can hold in its channels, and the elementwise f does not
// care. Only the second layer's result is then rearranged, which pays where it is the smaller one, as in a segmentation
// head.
bool merge_transposed_convolutions(Rewriter& rw, Node& node) {
  const std::optional<Convolution> second = as_tiling(&node);
  const Value* middle = second ? elementwise_source(rw, second->data) : nullptr;
  const std::optional<Convolution> first = as_tiling(rw.producer(middle));
  if (!first || first->outputs != second->inputs || !rw.sole_producer(second->data)) return false;
  const std::vector<const Node*> run = elementwise_run(rw, middle, second->data);
  if (run.empty() || !has_only_scalar_constants(run) || !rw.same_shape(middle, second->data)) return false;
  const int64_t outer = first->kernel[0], inner = second->kernel[0];
  if (second->weights.byte_size() > rw.growth_limit() / (outer * outer) || !rw.can_use(Op::DepthToSpace)) return false;
  const bool shrinks = 4 * inner * inner * second->outputs <= second->inputs;
  if (!rw.chooses(site_of(node), shrinks ? Gain::likely : Gain::unlikely) || !tolerates_rounding(rw, node))
    return false;

  Value* tiles = repeat_run(rw, run, middle, tiles_in_channels(rw, *first, first->data, 1));
  tiles = tiles_in_channels(rw, *second, tiles, outer * outer);
  // From (outer row, outer column, inner row, inner column, channel) to both rows first.
  const Ints dims{outer, outer, inner, inner * second->outputs};
  const Tensor order = transposed(Tensor::int64_list(iota(*element_count(dims))).reshaped(dims), {0, 2, 1, 3});
  return rw.replace(
      node, rw.emit(Op::DepthToSpace, {rw.gather(tiles, rw.ints(order.to_ints()), 1)}, {{"blocksize", outer * inner}}));
}

}  // namespace

Rules rules_for_upsamplings() {
  return {
      {"convolve-before-upsampling",
       "Merges a Resize that repeats elements and the Conv after it into a ConvTranspose",
       Exactness::rounding,
       {Op::Conv},
       convolve_before_upsampling,
       Stage::finish},
      {"merge-transposed-convolutions",
       "Computes two ConvTransposes at the lower resolution, and upsamples once",
       Exactness::rounding,
       {Op::ConvTranspose},
       merge_transposed_convolutions,
       Stage::finish},
  };
}

}  // namespace onnxc::core
