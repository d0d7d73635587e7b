// Weight-only schemes: the file holds smaller numbers, and the arithmetic stays in float.
//
// An int8 weight is unpacked by Cast and Mul, which runtimes fold when they load the model. They would run a
// DequantizeLinear on every call, which can double the time of a layer.
#include <utility>

#include "eval/evaluate.h"
#include "ops/emitter.h"
#include "quantize/apply.h"
#include "quantize/kernels/lanes.h"

namespace onnxc::core::quantize {
namespace {

constexpr std::string_view kContribDomain = "com.microsoft";

Value* emit_contrib(Node& position, std::string name, Values inputs, Attributes attributes) {
  Model& model = position.model();
  if (imported_version(model.imports, kContribDomain) == 0) set_imported_version(model.imports, kContribDomain, 1);
  Node& node = Emitter(position).node(Op::Identity, std::move(inputs), 1, std::move(attributes));
  node.set_op(OpName{std::string(kContribDomain), std::move(name), {}});
  node.name = position.name;
  return node.output();
}

// `dims` has the rows either first, or second after the blocks. The tensor is made only when it is saved.
Value* emit_scales(const Layer& layer, const RoundedWeight& weight, const Ints& dims, bool is_transposed) {
  Emitter emitter(*layer.node);
  const ElemType type = layer.weight().type(), stored = weight.scales()->fit_float16 ? ElemType::float16 : type;
  const auto compute = [get = weight.scales, rows = layer.shape.rows, stored, dims, is_transposed] {
    const std::shared_ptr<const Scales> scales = get();
    const int64_t blocks = std::ssize(scales->scales) / rows;
    Floats arranged = scales->scales;
    for (int64_t i = 0; is_transposed && i < rows * blocks; ++i)
      arranged[i % blocks * rows + i / blocks] = scales->scales[i];
    return tensor_of(stored, dims, arranged);
  };
  Value* scales = emitter.constant(deferred(stored, dims, {}, compute));
  return stored == type ? scales : emitter.cast(scales, type);
}

Value* emit_zero_points(const Layer& layer, const RoundedWeight& weight, const Packing& packing) {
  const auto compute = [get = weight.scales, rows = layer.shape.rows, packing] {
    const std::shared_ptr<const Scales> scales = get();
    const Codes codes(scales->zero_points.begin(), scales->zero_points.end());
    return arrange(codes, {rows, std::ssize(codes) / rows, 1, 1, packing.is_transposed}, packing.type, packing.dims);
  };
  return Emitter(*layer.node).constant(deferred(packing.type, packing.dims, {}, compute));
}

// A table is unpacked after the lookup, so only the rows that are read become floats.
void replace_lookup(const Layer& layer, Value* rows) {
  rows->name = std::exchange(layer.output()->name, {});
  layer.output()->replace_uses_with(rows);
  layer.node->erase();
}

void store_float16(const Layer& layer) {
  Emitter emitter(*layer.node);
  const Tensor weight = layer.weight();
  const auto narrow = [weight] { return tensor_of(ElemType::float16, weight.dims(), floats_of(weight)); };
  Value* stored = emitter.constant(deferred(ElemType::float16, weight.dims(), std::span(&weight, 1), narrow));
  if (layer.kind == LayerKind::embedding)
    return replace_lookup(layer, emitter.cast(emitter.gather(stored, layer.node->input(1), 0), weight.type()));
  layer.node->set_input(layer.weight_index, emitter.cast(stored, weight.type()));
}

void store_int8(const Layer& layer, const Context& context) {
  Emitter emitter(*layer.node);
  const ElemType type = layer.weight().type();
  const Ints dims = layer.weight().dims();
  const RoundedWeight weight =
      context.weights.rounded(layer, Grid::int8, {ElemType::int8, dims, layer.shape.is_transposed});
  // The axes that number the rows keep their sizes.
  Ints scale_dims(dims.size(), 1);
  for (size_t axis = layer.shape.is_transposed ? 1 : 0; element_count(scale_dims) != layer.shape.rows; ++axis)
    scale_dims[axis] = dims[axis];
  // A float16 scale would lose its digits.
  Value* scales = emitter.constant(tensor_of(ElemType::float32, scale_dims, weight.scales()->scales));
  Value* codes = emitter.constant(weight.codes);
  if (layer.kind == LayerKind::embedding) {
    codes = emitter.gather(codes, layer.node->input(1), 0);
    scales = emitter.gather(scales, layer.node->input(1), 0);
  }
  Value* unpacked = emitter.emit(Op::Mul, {emitter.cast(codes, ElemType::float32), scales});
  if (type != ElemType::float32) unpacked = emitter.cast(unpacked, type);
  if (layer.kind == LayerKind::embedding) return replace_lookup(layer, unpacked);
  correct_bias(layer, weight);
  layer.node->set_input(layer.weight_index, unpacked);
}

void store_standard_int4(const Layer& layer, const Context& context) {
  const bool is_transposed = layer.shape.is_transposed;
  const int64_t rows = layer.shape.rows, blocks = blocks_in(layer.shape.columns, kInt4Block);
  const Ints block_dims = is_transposed ? Ints{blocks, rows} : Ints{rows, blocks};
  const RoundedWeight weight =
      context.weights.rounded(layer, Grid::uint4, {ElemType::uint4, layer.weight().dims(), is_transposed});
  Emitter emitter(*layer.node);
  const Values operands{emitter.constant(weight.codes), emit_scales(layer, weight, block_dims, is_transposed),
                        emit_zero_points(layer, weight, {ElemType::uint4, block_dims, is_transposed})};
  correct_bias(layer, weight);
  layer.node->set_input(
      1, emitter.emit(Op::DequantizeLinear, operands, {{"axis", is_transposed ? 0 : 1}, {"block_size", kInt4Block}}));
}

void store_packed_int4(const Layer& layer, const Context& context) {
  Emitter emitter(*layer.node);
  const int64_t rows = layer.shape.rows, columns = layer.shape.columns, blocks = blocks_in(columns, kInt4Block);
  const bool is_table = layer.kind == LayerKind::embedding;
  const Packing codes = is_table ? Packing{ElemType::uint4, {rows, columns}, false}
                                 : Packing{ElemType::uint8, {rows, blocks, kInt4Block / 2}, false};
  const RoundedWeight weight = context.weights.rounded(layer, Grid::uint4, codes);
  Value* scales = emit_scales(layer, weight, {rows, blocks}, false);
  Value* zeros = emit_zero_points(layer, weight, {codes.type, {rows, is_table ? blocks : blocks_in(blocks, 2)}, false});
  Value* stored = emitter.constant(weight.codes);
  if (is_table) {
    const Attributes attributes{{"gather_axis", 0}, {"quantize_axis", 1}, {"block_size", kInt4Block}};
    return replace_lookup(layer, emit_contrib(*layer.node, "GatherBlockQuantized",
                                              {stored, layer.node->input(1), scales, zeros}, attributes));
  }
  const Attributes attributes{{"K", columns}, {"N", rows}, {"bits", 4}, {"block_size", kInt4Block}};
  replace_product(layer, emit_contrib(*layer.node, "MatMulNBits", {layer.input(), stored, scales, zeros}, attributes),
                  weight.bias);
}

}  // namespace

void apply_storage(const Layer& layer, Scheme scheme, const Context& context) {
  if (scheme == Scheme::float16) return store_float16(layer);
  if (scheme == Scheme::int8) return store_int8(layer, context);
  context.forms.packed_int4 ? store_packed_int4(layer, context) : store_standard_int4(layer, context);
}

}  // namespace onnxc::core::quantize
