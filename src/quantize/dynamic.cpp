// Dynamic int8: the input is quantized to the range that it has on each run, and the result is float.
//
// A convolution becomes a matrix product over channels-last data. Unlike an integer convolution, that does not round
// its result. The optimizer cancels the Transposes between neighbours.
#include <algorithm>
#include <numeric>

#include "ops/emitter.h"
#include "quantize/apply.h"

namespace onnxc::core::quantize {
namespace {

// The input of a convolution, padded, with its channels last.
Value* emit_channels_last(Emitter& emitter, const Layer& layer) {
  const int rank = layer.weight().rank(), spatial = rank - 2;
  Ints order(rank), amounts(2 * order.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Value* input = emitter.transpose(layer.input(), order);
  const Ints pads = op::Conv(*layer.node).pads(spatial);
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return input;
  std::copy_n(pads.begin(), spatial, amounts.begin() + 1);
  std::copy_n(pads.begin() + spatial, spatial, amounts.begin() + rank + 1);
  return emitter.pad(input, amounts, "constant", nullptr);
}

// For each position, the channels under each tap of the kernel, side by side.
Value* emit_unfolded(Emitter& emitter, const Layer& layer, Value* input) {
  const int axis = *layer.sliding_axis(), rank = layer.weight().rank();
  const int64_t dilation = op::Conv(*layer.node).dilations(rank - 2)[axis];
  Values shifted;
  for (int64_t tap = 0; tap < layer.shape.taps; ++tap) {
    const int64_t after = (layer.shape.taps - 1 - tap) * dilation;
    shifted.push_back(emitter.slice(input, {{tap * dilation}, {after ? -after : INT64_MAX}, {axis + 1}, {1}}));
  }
  return emitter.concat(shifted, rank - 1);
}

// A positive number for each part of the input that the layer treats apart from the rest: each row, or each item of the
// batch if a kernel spans rows. Such a factor can be taken out of the input and put back on the result.
Value* emit_peaks(Emitter& emitter, const Layer& layer, Value* input, const Statistics& statistics) {
  const int rank = layer.weight().rank();
  Ints axes{layer.kind == LayerKind::convolution ? rank - 1 : -1};
  if (layer.sliding_axis()) {
    axes.resize(rank - 1);
    std::iota(axes.begin(), axes.end(), 1);
    input = emitter.emit(Op::Abs, {input});
  }
  Value* least = emitter.scalar(ElemType::float32, layer.sliding_axis() ? 1e-20F : *least_row_peak(layer, statistics));
  return emitter.emit(Op::Max, {emitter.reduce(Op::ReduceMax, input, axes, true), least});
}

}  // namespace

void apply_dynamic(const Layer& layer, bool by_rows, const Context& context) {
  Emitter emitter(*layer.node);
  const bool unfolds = layer.sliding_axis().has_value();
  // Scaling each row leaves little for smoothing to gain.
  const Floats divisors = by_rows && !unfolds ? Floats() : context.weights.smoothing(layer);
  const Packing packing{ElemType::int8, {layer.shape.columns, layer.shape.rows}, true, unfolds};
  const RoundedWeight weight = context.weights.rounded(layer, context.integer_grid(), packing, !divisors.empty());

  Value* input = layer.kind == LayerKind::convolution ? emit_channels_last(emitter, layer) : layer.input();
  input = emit_smoothing(*layer.node, input, divisors, 0);
  Value* peaks = by_rows ? emit_peaks(emitter, layer, input, context.statistics) : nullptr;
  if (by_rows) input = emitter.emit(Op::Mul, {input, emitter.emit(Op::Reciprocal, {peaks})});
  const Node& quantize = emitter.node(Op::DynamicQuantizeLinear, {input}, 3, {});
  Value* codes = unfolds ? emit_unfolded(emitter, layer, quantize.output(0)) : quantize.output(0);
  Value* sums = emitter.emit(Op::MatMulInteger, {codes, emitter.constant(weight.codes), quantize.output(2)});
  sums->producer()->name = layer.node->name;
  Value* weight_scales = emitter.constant(tensor_of(ElemType::float32, {layer.shape.rows}, weight.scales()->scales));
  Value* scales = emitter.emit(Op::Mul, {quantize.output(1), weight_scales});
  Value* product = emitter.emit(Op::Mul, {emitter.cast(sums, ElemType::float32), scales});
  replace_product(layer, by_rows ? emitter.emit(Op::Mul, {product, peaks}) : product, weight.bias);
}

}  // namespace onnxc::core::quantize
