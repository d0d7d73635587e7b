#include "rewrite/channels.h"

#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"

namespace onnxc::core {
namespace {

// A constant's elements, if it varies only along `axis` of `data` and does not widen it.
std::optional<PerChannel> per_channel(const Rewriter& rw, const Value* constant, const Value* data, int axis) {
  const Tensor tensor = constant->constant();
  const std::optional<int> rank = rw.rank(data);
  if (tensor.rank() > rank.value_or(axis < 0 ? -axis : 0) || tensor.size() == 0) return std::nullopt;
  if (tensor.size() == 1) return tensor.to_doubles();
  const int position = tensor.rank() + (axis < 0 ? axis : axis - *rank);
  if (position < 0 || tensor.dims()[position] != tensor.size()) return std::nullopt;
  if (rank && constant_dim(rw, data, axis) != tensor.size()) return std::nullopt;
  return tensor.to_doubles();
}

bool subtracts_from_constant(const Node& node) {
  return node.is(Op::Sub) && node.input(0)->constant() && !node.input(1)->constant();
}

PerChannel own_bias(const Layer& layer) {
  const Value* old = layer.node->input(layer.bias_input);
  const PerChannel bias = old ? old->constant().to_doubles() : PerChannel();
  const double beta = op::Gemm(*layer.node).beta();
  PerChannel result(layer.channels);
  for (size_t c = 0; c < result.size(); ++c) result[c] = beta * at_channel(bias, c, 0);
  return result;
}

PerChannel bias_after(const Layer& layer, const Affine& affine) {
  PerChannel result = own_bias(layer);
  for (size_t c = 0; c < result.size(); ++c)
    result[c] = result[c] * at_channel(affine.scale, c, 1) + at_channel(affine.shift, c, 0);
  return result;
}

bool needs_bias(const Layer& layer, const Affine& affine) {
  return layer.bias_input > 0 && (layer.node->input(layer.bias_input) || !affine.shift.empty());
}

Tensor weights_scaled_by_output(const Layer& layer, const PerChannel& scale) {
  const Node& node = *layer.node;
  const Tensor weights = node.input(1)->constant();
  const int64_t channels = layer.channels, rest = weights.size() / channels;
  if (node.is(Op::ConvTranspose)) {
    const int64_t groups = op::Conv(node).group(), inputs = weights.dims()[0] / groups;
    return scaled_weights(weights, {groups, inputs, channels / groups, rest / inputs}, scale,
                          {groups, 1, channels / groups, 1});
  }
  const bool channels_last = node.is(Op::MatMul) || (node.is(Op::Gemm) && !op::Gemm(node).trans_b());
  return channels_last ? scaled_weights(weights, {rest, channels}, scale, {channels})
                       : scaled_weights(weights, {channels, rest}, scale, {channels, 1});
}

std::optional<Layer> layer_by_operator(const Rewriter& rw, const Node& node, const Ints& dims) {
  const int rank = static_cast<int>(dims.size());
  switch (node.op()) {
    case Op::Conv:
      return rank >= 3 ? std::optional(Layer{&node, 1 - rank, dims[0], 2}) : std::nullopt;
    case Op::ConvTranspose: {
      const int64_t groups = op::Conv(node).group();
      if (rank < 3 || groups < 1 || dims[0] % groups != 0) return std::nullopt;
      return Layer{&node, 1 - rank, dims[1] * groups, 2};
    }
    case Op::Gemm:
      return rank == 2 ? std::optional(Layer{&node, -1, dims[op::Gemm(node).trans_b() ? 0 : 1], 2}) : std::nullopt;
    case Op::MatMul:
      return rank == 2 ? std::optional(Layer{&node, -1, dims[1], 0}) : std::nullopt;
    case Op::BatchNormalization:
      return is_constant_batch_norm(node) ? std::optional(Layer{&node, 1, dims[0], 2}) : std::nullopt;
    case Op::GroupNormalization:
    case Op::InstanceNormalization:
      return rank == 1 && constant_dim(rw, node.output(), 1) == dims[0] ? std::optional(Layer{&node, 1, dims[0], 2})
                                                                        : std::nullopt;
    case Op::LayerNormalization:
    case Op::RMSNormalization:
      if (rank != 1 || constant_dim(rw, node.output(), -1) != dims[0]) return std::nullopt;
      return Layer{&node, -1, dims[0], node.is(Op::LayerNormalization) ? 2 : 0};
    default:
      return std::nullopt;
  }
}

}  // namespace

bool Affine::fits(int64_t channels) const {
  const auto suits = [&](const PerChannel& numbers) { return numbers.size() <= 1 || std::ssize(numbers) == channels; };
  return suits(scale) && suits(shift);
}

bool is_constant_batch_norm(const Node& node) {
  return node.is(Op::BatchNormalization) && node.input_count() == 5 && node.output_count() == 1 &&
         !op::BatchNormalization(node).training_mode() && op::BatchNormalization(node).is_spatial() &&
         std::all_of(node.inputs().begin() + 1, node.inputs().end(), [&](const Value* input) {
           const Tensor tensor = input ? input->constant() : Tensor();
           return tensor && tensor.rank() == 1 && is_float(tensor.type()) &&
                  tensor.dims() == node.input(1)->constant().dims();
         });
}

Affine batch_norm_as_affine(const Node& node) {
  const auto numbers = [&](int i) { return node.input(i)->constant().to_doubles(); };
  Affine affine{node.input(0), numbers(1), numbers(2)};
  const PerChannel mean = numbers(3), variance = numbers(4);
  for (size_t c = 0; c < mean.size(); ++c) {
    affine.scale[c] /= std::sqrt(variance[c] + float_attribute(node, "epsilon"));
    affine.shift[c] -= mean[c] * affine.scale[c];
  }
  return affine;
}

Value* affine_operand(const Node& node) {
  if (is_constant_batch_norm(node) || node.is(Op::Neg)) return node.input(0);
  if (subtracts_from_constant(node)) return node.input(1);
  const bool arithmetic = node.is(Op::Add) || node.is(Op::Sub) || node.is(Op::Mul) || node.is(Op::Div);
  const std::optional<ConstantOperand> operands = arithmetic ? constant_operand(node) : std::nullopt;
  return operands ? operands->variable : nullptr;
}

std::optional<Affine> as_affine(const Rewriter& rw, const Node& node, int axis) {
  Value* data = affine_operand(node);
  if (!data || !is_computable_float(rw.type(data))) return std::nullopt;
  if (node.is(Op::BatchNormalization)) {
    const bool on_channels = axis == 1 || (axis < 0 && rw.rank(data) == 1 - axis);
    return on_channels ? std::optional(batch_norm_as_affine(node)) : std::nullopt;
  }
  if (node.is(Op::Neg)) return Affine{data, {-1}, {}};
  std::optional<PerChannel> numbers = per_channel(rw, node.input(node.input(0) == data ? 1 : 0), data, axis);
  if (!numbers) return std::nullopt;
  if (subtracts_from_constant(node)) return Affine{data, {-1}, *numbers};
  for (double& number : *numbers) number = node.is(Op::Sub) ? -number : node.is(Op::Div) ? 1 / number : number;
  return node.is(Op::Mul) || node.is(Op::Div) ? Affine{data, *numbers, {}} : Affine{data, {}, *numbers};
}

std::optional<Layer> as_layer(const Rewriter& rw, const Node& node) {
  const Tensor weights = node.input(1) && node.output() ? node.input(1)->constant() : Tensor();
  if (!weights || weights.size() == 0 || weights.type() != rw.type(node.output()) || has_further_results(node))
    return std::nullopt;
  const std::optional<Layer> layer = layer_by_operator(rw, node, weights.dims());
  const Value* bias = layer && layer->bias_input > 0 ? node.input(layer->bias_input) : nullptr;
  if (!bias) return layer;
  const Tensor numbers = bias->constant();
  const bool by_channel = numbers && (numbers.size() == 1 ||
                                      (numbers.size() == layer->channels && numbers.dims().back() == numbers.size()));
  return by_channel && numbers.type() == weights.type() ? layer : std::nullopt;
}

std::string_view obstacle_to_scaling(const Rewriter& rw, const Value* weights, const PerChannel& factors) {
  const Tensor tensor = weights->constant();
  if (weights->use_count() > 1 && tensor.byte_size() > rw.growth_limit())
    return "the weights are shared, and a copy would grow the file";
  return obstacle_to_scaling_weights(tensor, factors);
}

std::string_view obstacle_to_changing_bias(const PerChannel& bias, const Affine& affine, ElemType type) {
  PerChannel scaled(bias.size()), shifts(bias.size());
  size_t cancelling = 0;
  for (size_t c = 0; c < bias.size(); ++c) {
    const double factor = at_channel(affine.scale, c, 1);
    scaled[c] = bias[c] * factor;
    shifts[c] = at_channel(affine.shift, c, 0);
    // Only a bias that is large to begin with may be there to cancel the sum.
    const bool is_large = !obstacle_to_distributing(bias[c], 1, type).empty();
    if (is_large && factor != 1 && 2 * ++cancelling > bias.size()) return obstacle_to_distributing(bias[c], 1, type);
  }
  return obstacle_to_merging_biases(scaled, shifts, type);
}

Tensor scaled_weights(const Tensor& weights, const Ints& view, const PerChannel& factors, const Ints& factor_dims) {
  const Tensor multiplier = Tensor::from_doubles(weights.type(), factors.size() == 1 ? Ints() : factor_dims, factors);
  return combined(Op::Mul, weights.reshaped(view), multiplier).reshaped(weights.dims());
}

std::string_view obstacle_to_absorbing(const Rewriter& rw, const Layer& layer, const Affine& affine) {
  if (!affine.fits(layer.channels)) return "the constant does not match the channels";
  if (!affine.shift.empty() && layer.bias_input == 0) return "the operator takes no bias";
  if (needs_bias(layer, affine)) {
    const auto obstacle = obstacle_to_changing_bias(own_bias(layer), affine, rw.type(layer.node->output()));
    if (!obstacle.empty()) return obstacle;
  }
  return affine.scale.empty() ? "" : obstacle_to_scaling(rw, layer.node->input(1), affine.scale);
}

Value* absorb(Rewriter& rw, const Layer& layer, const Affine& affine) {
  const Node& node = *layer.node;
  Values inputs = node.inputs();
  const auto renew = [&](int i, Tensor tensor) {
    inputs.resize(std::max<size_t>(inputs.size(), i + 1));
    const Value* old = inputs[i];
    inputs[i] = rw.constant(std::move(tensor));
    if (old && inputs[i]->name.empty()) inputs[i]->name = old->name;
  };
  if (!affine.scale.empty()) renew(1, weights_scaled_by_output(layer, affine.scale));
  if (!needs_bias(layer, affine)) return rw.rebuild(node, std::move(inputs)).output();
  renew(layer.bias_input, Tensor::from_doubles(rw.type(node.output()), {layer.channels}, bias_after(layer, affine)));
  return rw.rebuild(node, std::move(inputs), node.attribute("beta") ? Attributes{{"beta", 1.0F}} : Attributes())
      .output();
}

}  // namespace onnxc::core
