// Per-channel scales and shifts, and the layers whose constant weights can absorb them.
#pragma once

#include <optional>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// One number per channel, or a single one for all; empty for "none".
using PerChannel = std::vector<double>;
inline double at_channel(const PerChannel& numbers, size_t channel, double none) {
  return numbers.empty() ? none : numbers[numbers.size() == 1 ? 0 : channel];
}

// data * scale + shift.
struct Affine {
  Value* data;
  PerChannel scale, shift;

  // Whether it has one number for each of so many channels, or one for all.
  bool fits(int64_t channels) const;
};
// Reads Add, Sub, Mul or Div with a constant, Neg, or BatchNormalization, if it varies only along `axis` and keeps the
// shape. A negative `axis` counts from the end, and is the only kind that an unknown rank allows.
std::optional<Affine> as_affine(const Rewriter& rw, const Node& node, int axis);
// The operand that such a node transforms, if it is one.
Value* affine_operand(const Node& node);

// A BatchNormalization that is not training, with a constant for each channel in each of its parameters.
bool is_constant_batch_norm(const Node& node);
// For such a node.
Affine batch_norm_as_affine(const Node& node);

// A node whose result is linear in constant weights, channel by channel.
struct Layer {
  const Node* node;
  int axis;  // Of the channels in the result.
  int64_t channels;
  int bias_input;  // 0 if the operator takes no bias.
};
std::optional<Layer> as_layer(const Rewriter& rw, const Node& node);
// Why `layer` cannot take on `affine`; empty if it can.
std::string_view obstacle_to_absorbing(const Rewriter& rw, const Layer& layer, const Affine& affine);
// A new node that gives the layer's result, scaled and shifted.
Value* absorb(Rewriter& rw, const Layer& layer, const Affine& affine);

// Why `weights` cannot be multiplied by `factors`; empty if they can.
std::string_view obstacle_to_scaling(const Rewriter& rw, const Value* weights, const PerChannel& factors);
// Why a bias, with a number for each channel, cannot be scaled and shifted; empty if it can.
std::string_view obstacle_to_changing_bias(const PerChannel& bias, const Affine& affine, ElemType type);
// `weights` read as `view`, times `factors` of shape `factor_dims`, back in their own shape.
Tensor scaled_weights(const Tensor& weights, const Ints& view, const PerChannel& factors, const Ints& factor_dims);

}  // namespace onnxc::core
