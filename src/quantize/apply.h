// Rewrites layers into the nodes of their schemes. Each layer must be able to take its scheme: see obstacle_to().
// What is left unread is for the optimizer to remove.
#pragma once

#include "quantize/forms.h"
#include "quantize/plan.h"
#include "quantize/weights.h"

namespace onnxc::core::quantize {

struct Context {
  const Forms& forms;
  const Statistics& statistics;
  Weights& weights;

  Grid integer_grid() const { return forms.full_range ? Grid::int8 : Grid::pairable_int8; }
};

void apply_choices(const Layers& layers, const Choices& choices, const Context& context);

// The parts of apply_choices(), each in a file of its own.
void apply_static(const Layers& layers, const Choices& choices, const Context& context);
void apply_dynamic(const Layer& layer, bool by_rows, const Context& context);
void apply_storage(const Layer& layer, Scheme scheme, const Context& context);

// What they share.

// `input` with each channel divided; `axes_after` is the number of axes that follow the channels.
Value* emit_smoothing(Node& position, Value* input, const Floats& divisors, int axes_after);
// Gives the layer the corrected bias, if it has a bias.
void correct_bias(const Layer& layer, const RoundedWeight& weight);
// Replaces a matrix product, its bias included, by `product` plus `bias`.
void replace_product(const Layer& layer, Value* product, const Floats& bias);

}  // namespace onnxc::core::quantize
