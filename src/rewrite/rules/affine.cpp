// Per-channel scales and shifts, folded into the weights of the layer before or after them.
#include <algorithm>
#include <cmath>

#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// MatMul takes no bias, so the Add after it stands for one.
bool fold_into_matmul_and_add(Rewriter& rw, Node& root, const Node& add) {
  const Node* matmul = rw.sole_producer(affine_operand(add), Op::MatMul);
  const std::optional<Layer> layer = matmul ? as_layer(rw, *matmul) : std::nullopt;
  const std::optional<Affine> bias = layer ? as_affine(rw, add, -1) : std::nullopt;
  const std::optional<Affine> after = bias ? as_affine(rw, root, -1) : std::nullopt;
  if (!after || after->scale.empty() || !after->shift.empty() || !bias->fits(layer->channels)) return false;
  if (const auto obstacle = obstacle_to_absorbing(rw, *layer, *after); !obstacle.empty()) return rw.decline(obstacle);
  const ElemType type = rw.type(root.output());
  PerChannel shift(layer->channels);
  for (size_t c = 0; c < shift.size(); ++c) shift[c] = at_channel(bias->shift, c, 0);
  if (const auto obstacle = obstacle_to_changing_bias(shift, *after, type); !obstacle.empty())
    return rw.decline(obstacle);
  if (!tolerates_rounding(rw, root)) return false;
  for (size_t c = 0; c < shift.size(); ++c) shift[c] *= at_channel(after->scale, c, 1);
  Value* product = absorb(rw, *layer, *after);
  return rw.replace(
      root, rw.rebuild(add, {product, rw.constant(Tensor::from_doubles(type, {layer->channels}, shift))}).output());
}

// For a reshape that leaves the channels whole, as after a convolution in one dimension that is written in two.
bool fold_across_reshape(Rewriter& rw, Node& root, const Node& reshape) {
  const Node* source = rw.sole_producer(reshape.input(0));
  const std::optional<Layer> layer = source ? as_layer(rw, *source) : std::nullopt;
  const auto &from = rw.shape(reshape.input(0)), &to = rw.shape(reshape.output());
  const std::optional<int> axis =
      layer && from && to ? normalize_axis(layer->axis, static_cast<int>(from->size())) : std::nullopt;
  if (!axis) return false;
  const Expr outer = product({from->begin(), from->begin() + *axis});
  for (int moved = 0; moved < std::ssize(*to); ++moved) {
    if ((*to)[moved] != layer->channels || product({to->begin(), to->begin() + moved}) != outer) continue;
    const std::optional<Affine> affine = as_affine(rw, root, moved);
    if (!affine || !obstacle_to_absorbing(rw, *layer, *affine).empty()) continue;
    if (!tolerates_rounding(rw, root)) return false;
    Values inputs = reshape.inputs();
    inputs[0] = absorb(rw, *layer, *affine);
    return rw.replace(root, rw.rebuild(reshape, std::move(inputs)).output());
  }
  return false;
}

// The shift becomes the bias of a Gemm.
bool fold_into_matrix_product(Rewriter& rw, Node& root, const Layer& layer) {
  std::optional<Affine> affine = as_affine(rw, root, layer.axis);
  if (!affine) return false;
  const Tensor bias = Tensor::from_doubles(rw.type(root.output()), {std::ssize(affine->shift)}, affine->shift);
  affine->shift.clear();
  if (const auto obstacle = obstacle_to_absorbing(rw, layer, *affine); !obstacle.empty()) return rw.decline(obstacle);
  if (!tolerates_rounding(rw, root)) return false;
  return rw.replace(root, rw.emit(Op::Add, {absorb(rw, layer, *affine), rw.constant(bias)}));
}

// layer(x, W, b) * s + t -> layer(x, W s, b s + t), for BatchNormalization or arithmetic with a constant
// Sound: each output channel is linear in its own weights and bias.
bool fold_affine(Rewriter& rw, Node& root) {
  const Node* source = rw.sole_producer(affine_operand(root));
  if (!source) return false;
  if (source->is(Op::Add)) return fold_into_matmul_and_add(rw, root, *source);
  if (is_reshape_like(source->op())) return fold_across_reshape(rw, root, *source);
  const std::optional<Layer> layer = as_layer(rw, *source);
  if (layer && source->is(Op::MatMul) && root.is(Op::BatchNormalization) && rw.rank(source->input(0)) == 2)
    return fold_into_matrix_product(rw, root, *layer);
  if (!layer || (layer->bias_input == 0 && (root.is(Op::Add) || root.is(Op::Sub)))) return false;
  const std::optional<Affine> affine = as_affine(rw, root, layer->axis);
  if (!affine) return rw.decline("the constant varies along another axis than the channels");
  if (const auto obstacle = obstacle_to_absorbing(rw, *layer, *affine); !obstacle.empty()) return rw.decline(obstacle);
  if (!tolerates_rounding(rw, root)) return false;
  return rw.replace(root, absorb(rw, *layer, *affine));
}

// The weights as [groups, outputs, inputs, kernel], each per group; a matrix that has its inputs first is [1, 1,
// inputs, outputs].
struct WeightView {
  Ints dims;
  bool outputs_last;
};

WeightView view_by_input(const Layer& layer) {
  const Node& node = *layer.node;
  const Tensor weights = node.input(1)->constant();
  if (node.is(Op::MatMul) || (node.is(Op::Gemm) && !op::Gemm(node).trans_b())) {
    return {{1, 1, weights.dims()[0], layer.channels}, true};
  }
  const int64_t groups = op::Conv(node).group(), inputs = weights.dims()[1];
  return {{groups, layer.channels / groups, inputs, weights.size() / layer.channels / inputs}, false};
}

// What a shift of the input adds to each output channel.
PerChannel response_to(const Layer& layer, const WeightView& view, const PerChannel& shift) {
  const std::vector<double> weights = layer.node->input(1)->constant().to_doubles();
  const int64_t outputs = view.dims[1], inputs = view.dims[2], inner = view.dims[3];
  const double alpha = op::Gemm(*layer.node).alpha();
  PerChannel response(layer.channels);
  for (int64_t row = 0; row < std::ssize(weights) / inner; ++row) {
    const int64_t output = row / inputs;
    const double amount = alpha * at_channel(shift, output / outputs * inputs + row % inputs, 0);
    for (int64_t k = 0; k < inner; ++k) response[view.outputs_last ? k : output] += weights[row * inner + k] * amount;
  }
  return response;
}

std::string_view obstacle_to_early_shift(const Rewriter& rw, const Layer& layer, const PerChannel& shift) {
  constexpr int64_t kMaxWeightsRead = 1 << 20;
  const Node& node = *layer.node;
  const Ints pads = node.ints_attribute("pads");
  if (pads != Ints(pads.size()) || op::Conv(node).pads_to_same_size()) return "padding would be shifted too";
  if (layer.bias_input == 0) return "the operator takes no bias";
  if (node.input(1)->constant().size() > kMaxWeightsRead) return "the weights are too large to read";
  // Subtracting a large mean first is what keeps the small differences.
  const auto is_small = [](double amount) { return std::abs(amount) <= 8; };
  const bool precise = rw.type(node.output()) != ElemType::float16 && std::all_of(shift.begin(), shift.end(), is_small);
  return precise ? "" : "shifting afterwards would lose precision";
}

// layer(x * s + t, W, b) -> layer(x, W s, b + W t)
// Sound: the layer is linear in its input. Padding is 0 after the shift, not before it, so then only a scale is folded.
bool fold_affine_inputs(Rewriter& rw, Node& node) {
  const Node* source = rw.sole_producer(node.input(0));
  const std::optional<Layer> layer = source && affine_operand(*source) ? as_layer(rw, node) : std::nullopt;
  const std::optional<Affine> affine = layer ? as_affine(rw, *source, layer->axis) : std::nullopt;
  const int64_t groups = op::Conv(node).group();
  if (!affine || op::Gemm(node).trans_a() || groups < 1 || layer->channels % groups != 0) return false;
  if (node.is(Op::MatMul) && !affine->shift.empty()) return false;
  if (!rw.same_shape(affine->data, source->output())) return false;
  if (awaits_fused_scale(rw, affine->data)) return rw.decline("the target fuses this scale with what precedes it");
  const WeightView view = view_by_input(*layer);
  if (!affine->fits(view.dims[0] * view.dims[2])) return false;

  std::string_view obstacle = affine->scale.empty() ? "" : obstacle_to_scaling(rw, node.input(1), affine->scale);
  if (obstacle.empty() && !affine->shift.empty()) obstacle = obstacle_to_early_shift(rw, *layer, affine->shift);
  const Affine after{
      node.output(),
      {},
      obstacle.empty() && !affine->shift.empty() ? response_to(*layer, view, affine->shift) : PerChannel()};
  if (obstacle.empty()) obstacle = obstacle_to_absorbing(rw, *layer, after);
  if (!obstacle.empty()) return rw.decline(obstacle);

  for (const double response : after.shift) {
    if (obstacle = obstacle_to_distributing(response, 1, rw.type(node.output())); !obstacle.empty())
      return rw.decline(obstacle);
  }
  if (!tolerates_rounding(rw, node)) return false;
  Node& result = *absorb(rw, *layer, after)->producer();
  rw.set_input(result, 0, affine->data);
  if (!affine->scale.empty()) {
    const Tensor weights =
        scaled_weights(node.input(1)->constant(), view.dims, affine->scale, {view.dims[0], 1, view.dims[2], 1});
    rw.set_input(result, 1, rw.constant(weights));
  }
  return rw.replace(node, result.output());
}

// BatchNormalization(x * s + t) -> BatchNormalization(x), with its scale times s and its mean at (mean - t) / s
// Sound: (x s + t - mean) = (x - (mean - t) / s) s.
bool fold_affine_into_batch_norm(Rewriter& rw, Node& norm) {
  const Node* source = rw.sole_producer(norm.input(0));
  const std::optional<Layer> layer = source && affine_operand(*source) ? as_layer(rw, norm) : std::nullopt;
  const std::optional<Affine> affine = layer ? as_affine(rw, *source, 1) : std::nullopt;
  if (!affine || rw.type(norm.output()) == ElemType::float16 || rw.type(norm.input(3)) != rw.type(norm.output()))
    return false;
  if (!rw.same_shape(affine->data, source->output()) || awaits_fused_scale(rw, affine->data)) return false;
  const ElemType type = rw.type(norm.output());
  PerChannel scale = norm.input(1)->constant().to_doubles(), mean = norm.input(3)->constant().to_doubles();
  if (!affine->fits(layer->channels)) return false;
  for (size_t c = 0; c < scale.size(); ++c) {
    const double factor = at_channel(affine->scale, c, 1), shift = at_channel(affine->shift, c, 0);
    scale[c] *= factor;
    mean[c] = (mean[c] - shift) / factor;
    std::string_view obstacle = obstacle_to_moving_factor(factor, type);
    if (obstacle.empty()) obstacle = obstacle_to_distributing(mean[c] * factor, 1, type);
    if (obstacle.empty()) obstacle = obstacle_to_distributing(shift, 1, type);
    if (!obstacle.empty()) return rw.decline(obstacle);
  }
  if (!tolerates_rounding(rw, norm)) return false;
  const auto stored = [&](const PerChannel& numbers) {
    return rw.constant(Tensor::from_doubles(type, {layer->channels}, numbers));
  };
  return rw.replace(
      norm, rw.rebuild(norm, {affine->data, stored(scale), norm.input(2), stored(mean), norm.input(4)}).output());
}

// Conv(x * s + t, W) -> Conv(x + t / s, W s), where the shift cannot be folded, as before a Conv that pads
// Sound: x s + t = (x + t / s) s, and padding is 0 both before and after a scale.
bool fold_scale_past_shift(Rewriter& rw, Node& conv) {
  const Node* add = rw.sole_producer(conv.input(0), Op::Add);
  const std::optional<Affine> shift = add ? as_affine(rw, *add, 1) : std::nullopt;
  const Node* mul = shift ? rw.sole_producer(shift->data, Op::Mul) : nullptr;
  const std::optional<Affine> scale = mul ? as_affine(rw, *mul, 1) : std::nullopt;
  const std::optional<Layer> layer = scale ? as_layer(rw, conv) : std::nullopt;
  const int64_t groups = op::Conv(conv).group();
  const ElemType type = rw.type(conv.output());
  if (!layer || groups < 1 || layer->channels % groups != 0 || !rw.same_shape(scale->data, add->output())) return false;
  const WeightView view = view_by_input(*layer);
  const int64_t channels = view.dims[0] * view.dims[2];
  if (!shift->fits(channels) || !scale->fits(channels) || awaits_fused_scale(rw, scale->data)) return false;
  PerChannel amounts(channels);
  for (size_t c = 0; c < amounts.size(); ++c) {
    amounts[c] = at_channel(shift->shift, c, 0) / at_channel(scale->scale, c, 1);
    if (type == ElemType::float16 || !fits_float(amounts[c], type))
      return rw.decline("the shift would leave its range");
  }
  if (const auto obstacle = obstacle_to_scaling(rw, conv.input(1), scale->scale); !obstacle.empty())
    return rw.decline(obstacle);
  if (!tolerates_rounding(rw, conv)) return false;
  Ints dims(*rw.rank(add->output()), 1);
  dims[1] = channels;
  Value* shifted = rw.emit(Op::Add, {scale->data, rw.constant(Tensor::from_doubles(type, dims, amounts))});
  const Tensor weights =
      scaled_weights(conv.input(1)->constant(), view.dims, scale->scale, {view.dims[0], 1, view.dims[2], 1});
  return rw.replace(conv, rw.rebuild(conv, {shifted, rw.constant(weights), conv.input(2)}).output());
}

constexpr int64_t kMostOrderedChannels = 64;

// The nodes between a Gather of channels and the Conv after it, from the Conv back, with the channels' axis in each
// result.
struct ChannelPath {
  std::vector<std::pair<const Node*, int>> steps;
  const Node* gather = nullptr;
};

ChannelPath path_to_channel_order(const Rewriter& rw, const Value* value) {
  constexpr size_t kMostSteps = 6;
  ChannelPath path;
  for (int axis = 1; path.steps.size() <= kMostSteps;) {
    const Node* node = rw.sole_producer(value);
    if (!node || !rw.rank(value)) break;
    if (node->is(Op::Gather) && axis_of(rw, *node) == axis) return {path.steps, node};
    path.steps.emplace_back(node, axis);
    if (const std::optional<Ints> permutation = permutation_behind(rw, value)) {
      axis = static_cast<int>((*permutation)[axis]);
    } else if (node->is(Op::BatchNormalization) || (!is_unary_elementwise(node->op()) && !as_affine(rw, *node, axis))) {
      break;
    }
    value = node->input(node->input_count() == 2 && node->input(0)->is_constant() ? 1 : 0);
  }
  return {};
}

// Conv(f(Gather(x, order)), W) -> Conv(f'(x), W'), as for an image that comes in BGR
// Sound: f treats each channel separately, and an ungrouped Conv sums over all channels. So the constants of both can
// take the inverse order instead, which changes only the order of that sum.
bool fold_channel_order(Rewriter& rw, Node& conv) {
  const ChannelPath path = path_to_channel_order(rw, conv.input(0));
  const Tensor order = path.gather ? path.gather->input(1)->constant() : Tensor();
  if (!order || order.rank() != 1 || !conv.input(1)->is_constant()) return false;
  if (op::Conv(conv).group() != 1) return rw.decline("each group reads its own channels");
  Value* value = path.gather->input(0);
  const Ints places = order.to_ints(), all = iota(order.size());
  if (constant_dim(rw, value, *axis_of(rw, *path.gather)) != order.size() || order.size() > kMostOrderedChannels ||
      !std::is_permutation(places.begin(), places.end(), all.begin()))
    return false;
  if (conv.input(1)->use_count() > 1) return rw.decline("the weights are shared");
  if (!tolerates_rounding(rw, conv)) return false;
  Ints inverse(places.size());
  for (size_t i = 0; i < places.size(); ++i) inverse[places[i]] = static_cast<int64_t>(i);
  for (auto step = path.steps.rbegin(); step != path.steps.rend(); ++step) {
    const auto [node, axis] = *step;
    Values inputs = node->inputs();
    for (Value*& input : inputs) {
      const Tensor numbers = input->constant();
      if (!numbers) input = value;
      const int own_axis = numbers ? axis - *rw.rank(node->output()) + numbers.rank() : -1;
      if (own_axis >= 0 && numbers.dims()[own_axis] > 1) input = rw.gather(input, rw.ints(inverse), own_axis);
    }
    value = rw.rebuild(*node, std::move(inputs)).output();
  }
  return rw.replace(conv,
                    rw.rebuild(conv, {value, rw.gather(conv.input(1), rw.ints(inverse), 1), conv.input(2)}).output());
}

}  // namespace

Rules rules_for_affine() {
  return {
      {"fold-affine",
       "Folds BatchNormalization, scales and shifts into the Conv, Gemm, MatMul or normalization before them",
       Exactness::rounding,
       {Op::BatchNormalization, Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Neg},
       fold_affine},
      {"fold-affine-inputs",
       "Folds scales and shifts into the Conv, Gemm or MatMul after them",
       Exactness::rounding,
       {Op::Conv, Op::Gemm, Op::MatMul},
       fold_affine_inputs},
      {"fold-scale-past-shift",
       "Folds a scale into the Conv after it, past a shift that has to stay",
       Exactness::rounding,
       {Op::Conv},
       fold_scale_past_shift},
      {"fold-channel-order",
       "Folds a new order of the channels, such as RGB to BGR, into the Conv after it",
       Exactness::rounding,
       {Op::Conv},
       fold_channel_order},
      {"fold-affine-into-batch-norm",
       "Folds scales and shifts into the BatchNormalization after them",
       Exactness::rounding,
       {Op::BatchNormalization},
       fold_affine_into_batch_norm},
  };
}

}  // namespace onnxc::core
