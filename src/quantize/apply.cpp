#include "quantize/apply.h"

#include <algorithm>
#include <utility>

#include "ops/emitter.h"

namespace onnxc::core::quantize {

Value* emit_smoothing(Node& position, Value* input, const Floats& divisors, int axes_after) {
  if (divisors.empty()) return input;
  Floats factors;
  for (const float divisor : divisors) factors.push_back(1 / divisor);
  Ints dims(axes_after + 1, 1);
  dims.front() = std::ssize(factors);
  Emitter emitter(position);
  return emitter.emit(Op::Mul, {input, emitter.constant(tensor_of(ElemType::float32, dims, factors))});
}

void correct_bias(const Layer& layer, const RoundedWeight& weight) {
  if (!layer.bias_node) return;
  const Tensor old = layer.bias_node->input(layer.bias_index)->constant();
  layer.bias_node->set_input(layer.bias_index,
                             Emitter(*layer.node).constant(tensor_of(old.type(), old.dims(), weight.bias)));
}

void replace_product(const Layer& layer, Value* product, const Floats& bias) {
  Emitter emitter(*layer.node);
  if (std::ranges::any_of(bias, [](float x) { return x != 0; }))
    product =
        emitter.emit(Op::Add, {product, emitter.constant(tensor_of(layer.weight().type(), {layer.shape.rows}, bias))});
  // A Gemm's third operand that is no bias.
  if (!layer.bias_node && layer.node->input(2)) product = emitter.emit(Op::Add, {product, layer.node->input(2)});
  if (layer.kind == LayerKind::convolution) {
    Ints channels_first{0, layer.weight().rank() - 1};
    for (int axis = 1; axis < layer.weight().rank() - 1; ++axis) channels_first.push_back(axis);
    product = emitter.transpose(product, channels_first);
  }
  product->name = std::exchange(layer.output()->name, {});
  layer.output()->replace_uses_with(product);
  if (layer.bias_node && layer.bias_node != layer.node) layer.bias_node->erase();
  layer.node->erase();
}

void apply_choices(const Layers& layers, const Choices& choices, const Context& context) {
  const auto scheme_of = [&](const Layer& layer) {
    const auto found = choices.schemes.find(layer.name);
    return found == choices.schemes.end() ? Scheme::unchanged : found->second;
  };
  Layers static_layers;
  for (const Layer& layer : layers) {
    if (scheme_of(layer) == Scheme::static_int8) static_layers.push_back(layer);
  }
  // It finds statistics by the names of values, so it comes before any value is replaced.
  apply_static(static_layers, choices, context);
  for (const Layer& layer : layers) {
    const Scheme scheme = scheme_of(layer);
    if (scheme == Scheme::dynamic_int8 || scheme == Scheme::dynamic_rows)
      apply_dynamic(layer, scheme == Scheme::dynamic_rows, context);
    if (scheme == Scheme::float16 || scheme == Scheme::int8 || scheme == Scheme::int4)
      apply_storage(layer, scheme, context);
  }
}

}  // namespace onnxc::core::quantize
