// Layers: the uses of weights that quantization can change, and the ways in which it can change them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"
#include "quantize/kernels/matrix.h"

namespace onnxc::core::quantize {

enum class Scheme : uint8_t {
  unchanged,
  static_int8,   // Integer arithmetic, with the input's range fixed by calibration.
  dynamic_int8,  // Integer arithmetic, with the input's range found on each run.
  // As dynamic_int8, with each row of the input scaled to its own range first. That costs three more passes, but one
  // outlying token or pixel no longer coarsens the others.
  dynamic_rows,
  // The arithmetic stays in float, and only the stored weight is smaller.
  float16,
  int8,
  int4,
};
constexpr std::array<std::string_view, 7> kSchemeNames{"float",   "static", "dynamic", "dynamic-rows",
                                                       "float16", "int8",   "int4"};
inline std::string_view name_of(Scheme scheme) { return kSchemeNames[static_cast<size_t>(scheme)]; }

enum class LayerKind : uint8_t { convolution, transposed_convolution, matmul, embedding, other };

struct Layer {
  std::string name;  // Its node's, or else its result's; unique.
  LayerKind kind = LayerKind::other;
  Node* node = nullptr;
  int weight_index = 1;
  MatrixShape shape;
  // The constant with one number for each row, if there is one. For a MatMul it belongs to the Add that follows.
  Node* bias_node = nullptr;
  int bias_index = 2;
  std::string input_name;     // Before any edit.
  bool is_shared = false;     // Other nodes read the weight too.
  bool decides_size = false;  // Its result is rounded to the size of a later tensor, so any error can change that size.
  float largest_weight = 0;

  Tensor weight() const { return node->input(weight_index)->constant(); }
  Matrix matrix() const { return {weight(), shape}; }
  Value* input() const { return node->input(0); }
  Value* output() const { return (bias_node ? bias_node : node)->output(); }
  // Zeros if it has none.
  Floats bias() const;
  // Whether it multiplies its input by its weight, so that the input has channels.
  bool is_linear() const { return kind != LayerKind::embedding && kind != LayerKind::other; }
  int channel_axis() const { return kind == LayerKind::matmul ? -1 : 1; }
  // A convolution that is a matrix product over the channels of each position.
  bool is_pointwise() const;
  // For a wide convolution that slides along one axis in steps of 1: which of the spatial axes. It is a matrix product
  // over shifted copies of its input, side by side.
  std::optional<int> sliding_axis() const;
};
using Layers = std::vector<Layer>;

// In the order in which they run, those in the bodies of If, Loop and Scan included. Reads every weight once.
Layers find_layers(const Model& model);

}  // namespace onnxc::core::quantize
