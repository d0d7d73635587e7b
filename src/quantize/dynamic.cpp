// Dynamic int8: the input is quantized to the range that it has on each run, and the result is float.
//
// A pointwise convolution becomes a matrix product over channels-last data. Unlike an integer convolution, that does
// not round its result. The optimizer cancels the Transposes between neighbours.
#include "ops/emitter.h"
#include "quantize/apply.h"

namespace onnxc::core::quantize {

void apply_dynamic(const Layer& layer, bool by_rows, const Context& context) {
  Emitter emitter(*layer.node);
  const Floats divisors = by_rows ? Floats() : context.weights.smoothing(layer);
  const Packing packing{ElemType::int8, {layer.shape.columns, layer.shape.rows}, true};
  const RoundedWeight weight = context.weights.rounded(layer, context.integer_grid(), packing, !divisors.empty());

  Value* input = layer.input();
  if (layer.kind == LayerKind::convolution) {
    Ints channels_last{0};
    for (int axis = 2; axis < layer.weight().rank(); ++axis) channels_last.push_back(axis);
    channels_last.push_back(1);
    input = emitter.transpose(input, channels_last);
  }
  // A row of the product scales with its row of the input, so any positive factor can be taken out and put back.
  Value* peaks = nullptr;
  if (by_rows) {
    Value* least = emitter.scalar(ElemType::float32, *least_row_peak(layer, context.statistics));
    const int64_t last_axis = layer.kind == LayerKind::convolution ? layer.weight().rank() - 1 : -1;
    peaks = emitter.emit(Op::Max, {emitter.reduce(Op::ReduceMax, input, {last_axis}, true), least});
    input = emitter.emit(Op::Mul, {input, emitter.emit(Op::Reciprocal, {peaks})});
  }
  const Node& quantize =
      emitter.node(Op::DynamicQuantizeLinear, {emit_smoothing(*layer.node, input, divisors, 0)}, 3, {});
  Value* sums =
      emitter.emit(Op::MatMulInteger, {quantize.output(0), emitter.constant(weight.codes), quantize.output(2)});
  sums->producer()->name = layer.node->name;
  Value* weight_scales = emitter.constant(tensor_of(ElemType::float32, {layer.shape.rows}, weight.scales->scales));
  Value* scales = emitter.emit(Op::Mul, {quantize.output(1), weight_scales});
  Value* product = emitter.emit(Op::Mul, {emitter.cast(sums, ElemType::float32), scales});
  replace_product(layer, by_rows ? emitter.emit(Op::Mul, {product, peaks}) : product, weight.bias);
}

}  // namespace onnxc::core::quantize
