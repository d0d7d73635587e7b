// Dynamic int8: the input is quantized to the range that it has on each run, and the result is float.
//
// A pointwise convolution becomes a matrix product over channels-last data. Unlike an integer convolution, that does
// not round its result. The optimizer cancels the Transposes between neighbours.
#include "ops/emitter.h"
#include "quantize/apply.h"

namespace onnxc::core::quantize {

void apply_dynamic(const Layer& layer, const Context& context) {
  Emitter emitter(*layer.node);
  const Floats& divisors = context.weights.smoothing(layer);
  const Packing packing{ElemType::int8, {layer.shape.columns, layer.shape.rows}, true};
  const RoundedWeight weight = context.weights.rounded(layer, context.integer_grid(), packing, !divisors.empty());

  Value* input = layer.input();
  if (layer.kind == LayerKind::convolution) {
    Ints channels_last{0};
    for (int axis = 2; axis < layer.weight().rank(); ++axis) channels_last.push_back(axis);
    channels_last.push_back(1);
    input = emitter.transpose(input, channels_last);
  }
  const Node& quantize =
      emitter.node(Op::DynamicQuantizeLinear, {emit_smoothing(*layer.node, input, divisors, 0)}, 3, {});
  Value* sums =
      emitter.emit(Op::MatMulInteger, {quantize.output(0), emitter.constant(weight.codes), quantize.output(2)});
  sums->producer()->name = layer.node->name;
  Value* weight_scales = emitter.constant(tensor_of(ElemType::float32, {layer.shape.rows}, weight.scales->scales));
  Value* scales = emitter.emit(Op::Mul, {quantize.output(1), weight_scales});
  replace_product(layer, emitter.emit(Op::Mul, {emitter.cast(sums, ElemType::float32), scales}), weight.bias);
}

}  // namespace onnxc::core::quantize
