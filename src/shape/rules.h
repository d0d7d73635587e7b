// The table of shape rules. Each family of operators has a file that adds its own.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "shape/context.h"

namespace onnxc::core {

// When it is called, the outputs have the types that the schema ties to an input's or fixes.
using ShapeRule = void (*)(ShapeContext& cx);

struct ShapeRules {
  void add(Op op, ShapeRule rule) { standard[static_cast<int>(op)] = rule; }
  void add(std::initializer_list<Op> ops, ShapeRule rule);
  // For operators without a schema. Their outputs start with the type of input 0.
  void add_foreign(std::string_view domain, std::initializer_list<std::string_view> names, ShapeRule rule);
  void add_microsoft(std::initializer_list<std::string_view> names, ShapeRule rule);

  std::array<ShapeRule, kOpCount> standard{};
  std::map<std::pair<std::string_view, std::string_view>, ShapeRule> foreign;
};

void add_elementwise_shapes(ShapeRules& rules);
void add_generator_shapes(ShapeRules& rules);
void add_reshape_shapes(ShapeRules& rules);
void add_slice_shapes(ShapeRules& rules);
void add_index_shapes(ShapeRules& rules);
void add_reduction_shapes(ShapeRules& rules);
void add_matrix_shapes(ShapeRules& rules);
void add_window_shapes(ShapeRules& rules);
void add_image_shapes(ShapeRules& rules);
void add_network_shapes(ShapeRules& rules);
void add_control_flow_shapes(ShapeRules& rules);
void add_sequence_shapes(ShapeRules& rules);
void add_signal_shapes(ShapeRules& rules);
void add_packing_shapes(ShapeRules& rules);
void add_ml_shapes(ShapeRules& rules);
void add_microsoft_shapes(ShapeRules& rules);
void add_preview_shapes(ShapeRules& rules);

const ShapeRules& shape_rules();

// Fills the context's outputs, for any node. Throws ShapeContext::Failure.
void apply_shape_rule(ShapeContext& cx);

// Shared by several families.
void same_shape(ShapeContext& cx);
void replace_last_axis(ShapeContext& cx, Expr size);  // The result has input 0's shape but for that.
std::optional<Shape> matmul_shape(ShapeContext& cx, const Shape* a, const Shape* b);
void convolution_shape(ShapeContext& cx, int weights);
void pool_shape(ShapeContext& cx);
void gemm_shape(ShapeContext& cx, int second, int bias);
void concat_shape(ShapeContext& cx, const std::vector<int>& inputs);
void recurrent_shapes(ShapeContext& cx);
void layer_normalization_shapes(ShapeContext& cx);
// Fills an output, whose shape is set, with elements of input 0. `to_input` turns coordinates in the output into the
// input's. Does nothing unless those elements are known.
void move_elements(ShapeContext& cx, int output, const std::function<void(Ints& position)>& to_input);
// The elements of input `i` broadcast to `dims`, if they are known and few.
std::optional<Exprs> broadcast_elements(const ShapeContext& cx, int i, const Shape& dims);

}  // namespace onnxc::core
