// Forms that let a runtime keep its blocked layout from one convolution to the next.
//
// CPU runtimes convolve tensors whose channels are stored in blocks of a vector register's width. An operator that has
// no kernel for that layout, or a channel count that fills no whole block, costs two copies of the tensor.
#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/convolution.h"
#include "rewrite/elementwise.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Conv(f(Conv(x)) * s + t) -> Conv(BatchNormalization(f(Conv(x)))), where neither Conv can absorb s and t
// Sound: with mean 0, and variance and epsilon that add up to exactly 1, the operator is the scale and the shift.
bool normalize_between_convolutions(Rewriter& rw, Node& root) {
  if (rw.rank(root.output()) != 4 || rw.type(root.output()) != ElemType::float32) return false;
  const std::optional<Affine> affine = as_affine(rw, root, 1);
  const Node* source = affine ? rw.producer(elementwise_source(rw, affine->data), Op::Conv) : nullptr;
  const int64_t channels = source ? constant_dim(rw, root.output(), 1).value_or(0) : 0;
  if (channels < 1 || !affine->fits(channels) || !as_convolution(*source) || awaits_fused_scale(rw, affine->data) ||
      readers_of(root.output(), Op::Conv, root.graph()).empty())
    return false;
  PerChannel scale(channels), shift(channels);
  for (int64_t c = 0; c < channels; ++c) {
    scale[c] = at_channel(affine->scale, c, 1);
    shift[c] = at_channel(affine->shift, c, 0);
    if (!fits_float(scale[c], ElemType::float32) || !fits_float(shift[c], ElemType::float32)) return false;
  }
  if (!rw.chooses(cat(channels, " channels"), channels % kChannelBlock == 0 ? Gain::likely : Gain::unlikely))
    return false;
  if (!tolerates_rounding(rw, root, Arithmetic::plain)) return false;
  constexpr float kEpsilon = 0x1p-10F;  // Some runtimes refuse 0.
  const auto stored = [&](const PerChannel& numbers) {
    return rw.constant(Tensor::from_doubles(ElemType::float32, {channels}, numbers));
  };
  const Values inputs{affine->data, stored(scale), stored(shift), stored(PerChannel(channels)),
                      stored(PerChannel(channels, 1 - kEpsilon))};
  return rw.replace(root, rw.emit(Op::BatchNormalization, inputs, {{"epsilon", kEpsilon}}));
}

// A convolution, and the activation between it and the next.
struct ActivatedLayer {
  const Node* node;
  Convolution conv;
  std::vector<const Node*> activation;
};

// For a value that only the next layer reads.
std::optional<ActivatedLayer> layer_behind(const Rewriter& rw, Value* value) {
  Value* result = rw.sole_producer(value) ? elementwise_source(rw, value) : nullptr;
  const Node* node = rw.producer(result, Op::Conv);
  const std::optional<Convolution> conv = node ? as_convolution(*node) : std::nullopt;
  if (!conv || node->input(1)->use_count() > 1 || &node->graph() != &value->graph()) return std::nullopt;
  const std::vector<const Node*> activation = elementwise_run(rw, result, value);
  if ((result != value && activation.empty()) || !has_only_scalar_constants(activation) ||
      !rw.same_shape(result, value))
    return std::nullopt;
  return ActivatedLayer{node, *conv, activation};
}

// With copies of the first `count` positions of `axis` at its end.
Tensor with_copies(const Tensor& tensor, int axis, int64_t count) {
  Ints positions = iota(tensor.dims()[axis] + count);
  for (int64_t& position : positions) position %= tensor.dims()[axis];
  return gathered(tensor, positions, axis);
}

// Weights for inputs of which the first `count` come twice, so that each of the two counts half.
Tensor shared_with_copies(const Tensor& weights, int64_t count) {
  PerChannel shares(weights.dims()[1], 1);
  std::fill_n(shares.begin(), count, 0.5);
  return with_copies(scaled_weights(weights, weights.dims(), shares, {std::ssize(shares), 1, 1}), 1, count);
}

// Conv(f(depthwise Conv(g(Conv(x))))) -> the same with more channels in between, up to a whole block
// Sound: each new channel repeats an old one and shares its weight in the last layer. Channels of zeros would not do,
// as an infinite input would make them NaN.
bool pad_channels(Rewriter& rw, Node& node) {
  const std::optional<Convolution> last = as_convolution(node);
  if (!last || last->groups != 1 || last->kernel.size() != 2 || node.input(1)->use_count() > 1) return false;
  const int64_t channels = last->inputs, added = (kChannelBlock - channels % kChannelBlock) % kChannelBlock;
  std::vector<ActivatedLayer> layers;
  while (added > 0 && added <= channels && (layers.empty() || layers.back().conv.groups > 1)) {
    const std::optional<ActivatedLayer> layer = layer_behind(rw, layers.empty() ? last->data : layers.back().conv.data);
    if (!layer || layer->conv.outputs != channels) return false;
    if (layer->conv.groups > 1 && (!layer->conv.is_depthwise() || !layers.empty())) return false;
    layers.push_back(*layer);
  }
  // Runtimes pad half a block by themselves, and dense layers gain little.
  const bool needs_it = channels > kChannelBlock && channels % (kChannelBlock / 2) != 0;
  const Gain gain = !needs_it ? Gain::unlikely : layers.size() > 1 ? Gain::likely : Gain::possible;
  if (layers.empty() || !rw.chooses(cat(channels, layers.size() > 1 ? " depthwise" : "", " channels"), gain))
    return false;
  if (!tolerates_rounding(rw, node)) return false;
  Value* value = layers.back().conv.data;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    const Convolution& conv = layer->conv;
    Values inputs{value, rw.constant(with_copies(conv.weights, 0, added))};
    if (conv.bias) inputs.push_back(rw.constant(with_copies(conv.bias->constant(), 0, added)));
    const Attributes changes = conv.groups > 1 ? Attributes{{"group", channels + added}} : Attributes();
    value =
        repeat_run(rw, layer->activation, layer->node->output(), rw.rebuild(*layer->node, inputs, changes).output());
  }
  return rw.replace(
      node, rw.rebuild(node, {value, rw.constant(shared_with_copies(last->weights, added)), last->bias}).output());
}

}  // namespace

Rules rules_for_blocked_layouts() {
  return {
      {"normalize-between-convolutions",
       "Writes a scale and shift between two Convs as BatchNormalization, which keeps their blocked layout",
       Exactness::rounding,
       {Op::Add, Op::Sub, Op::Mul, Op::Div},
       normalize_between_convolutions,
       Stage::finish},
      {"pad-channels",
       "Repeats a few channels between Convs, up to a whole block of their layout",
       Exactness::rounding,
       {Op::Conv},
       pad_channels,
       Stage::finish},
  };
}

}  // namespace onnxc::core
