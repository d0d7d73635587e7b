// Shape rules for operators that pack small codes into words.
#include <bit>

#include "shape/rules.h"

namespace onnxc::core {
namespace {

// The words that `count` codes take, or nothing if the attributes make no sense.
std::optional<Expr> packed_size(ShapeContext& cx, Expr count) {
  const int word_bits = bit_width(cx.out().elem);
  if (word_bits == 0) return std::nullopt;
  if (cx.attribute("bits")) return ceil_div(count * cx.positive_attribute("bits"), word_bits);
  const int64_t radix = cx.positive_attribute("radix"), group = cx.positive_attribute("group_size");
  int64_t codes = 1;
  for (int64_t i = 0; i < group; ++i) {
    if (radix < 2 || !multiply_by(codes, radix)) return std::nullopt;
  }
  const auto group_bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(codes - 1)));
  return ceil_div(ceil_div(count, group) * group_bits, word_bits);
}

void pack_or_unpack(ShapeContext& cx) {
  if (cx.op() == Op::Pack) cx.set_type(cx.type_attribute("output_type"));
  const Shape* input = cx.shape(0);
  if (!input) return;
  Shape result = *input;
  Expr& dim = result[cx.axis(cx.int_attribute("axis"), result.size())];
  const std::optional<Expr> size = cx.op() == Op::Pack ? packed_size(cx, dim) : cx.scalar(1);
  dim = size ? *size : cx.unknown();
  cx.set_shape(std::move(result));
}

void dequantize_packed(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("output_dtype", ElemType::float32));
  const Ints dims = cx.ints_attribute("shape");
  cx.set_shape(Shape(dims.begin(), dims.end()));
}

}  // namespace

void add_packing_shapes(ShapeRules& rules) {
  rules.add({Op::Pack, Op::Unpack}, pack_or_unpack);
  rules.add(Op::DequantizePacked, dequantize_packed);
}

}  // namespace onnxc::core
