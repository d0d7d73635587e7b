// A convolution with constant float weights and explicit padding, as the rules that make convolutions faster need it.
#pragma once

#include <optional>
#include <string>

#include "ir/graph.h"

namespace onnxc::core {

// The channels in one block of a blocked layout: the floats in a 256-bit register.
constexpr int64_t kChannelBlock = 8;

struct Convolution {
  Value* data;
  Tensor weights;
  Value* bias;                      // Null, or a constant with a number for each output channel.
  int64_t inputs, outputs, groups;  // The channels of all groups together.
  Ints kernel, strides, dilations;  // For each spatial axis.
  Ints pads;                        // All beginnings, then all ends.

  bool is_depthwise() const { return groups > 1 && groups == inputs && groups == outputs; }
  bool has_unit_steps() const;  // No stride and no dilation.
  Attributes attributes() const;
  // Makes the first spatial axis the width of an image of height 1. The data and the weights stay as they are.
  void lay_along_width();
};

// For a Conv or ConvTranspose of float32 whose padding does not depend on the size of its input.
std::optional<Convolution> as_convolution(const Node& node);

// Those positions of `axis` of float32 weights, in that order.
Tensor gathered(const Tensor& weights, const Ints& positions, int axis);

// Names a layer and those like it in a file of choices: "Conv 64x64x7 dilation 3".
std::string site_of(const Node& convolution);

}  // namespace onnxc::core
