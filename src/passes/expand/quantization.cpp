// Quantization, and the packing of small codes into words.
#include <bit>
#include <cmath>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

// The scale or the zero point as floats that broadcast against the data.
Value* per_element(Lowering& cx, Value* parameter) {
  Value* x = cx.input(0);
  const std::optional<Ints> scale_dims = cx.fact(cx.input(1)).constant_shape();
  parameter = cx.as_type(parameter, ElemType::float32);
  if (scale_dims && element_count(*scale_dims) == 1) return scale_dims->empty() ? parameter : cx.reshape(parameter, {});
  const int64_t axis = cx.front_axis(cx.integer("axis", 1), x), after = cx.rank_of(x) - axis - 1;
  if (const int64_t block = cx.integer("block_size"); block > 0)
    return cx.gather(parameter, cx.div(cx.iota(cx.size(x, axis)), cx.int64(block)), axis);
  return after > 0 && cx.rank_of(parameter) == 1 ? cx.unsqueeze(parameter, axis_range(1, after + 1)) : parameter;
}

void dequantize_linear(Lowering& cx) {
  Value* y = cx.cast(cx.input(0), ElemType::float32);
  if (cx.input(2)) y = cx.sub(y, per_element(cx, cx.input(2)));
  y = cx.mul(y, per_element(cx, cx.input(1)));
  const auto type = static_cast<ElemType>(cx.integer("output_dtype"));
  cx.replace({type == ElemType::undefined ? cx.as_type_of(y, cx.input(1)) : cx.as_type(y, type)});
}

void quantize_linear(Lowering& cx) {
  const ElemType type = cx.type_of(cx.subject().output());
  Value* y = cx.div(cx.as_type(cx.input(0), ElemType::float32), per_element(cx, cx.input(1)));
  if (is_integer(type)) y = cx.emit(Op::Round, {y});
  if (cx.input(2)) y = cx.add(y, per_element(cx, cx.input(2)));
  if (!is_integer(type))
    return cx.replace({cx.emit(Op::Cast, {y}, {{"saturate", cx.integer("saturate")}, {"to", static_cast<int>(type)}})});
  const double codes = std::ldexp(1, bit_width(type)), lowest = is_signed_integer(type) ? -codes / 2 : 0;
  y = cx.where(cx.less(cx.like(y, lowest), y), y, cx.like(y, lowest));  // Kernels give NaN the lowest code too.
  cx.replace({cx.cast(cx.emit(Op::Min, {y, cx.like(y, lowest + codes - 1)}), type)});
}

void dynamic_quantize_linear(Lowering& cx) {
  Value* x = cx.input(0);
  Value* zero = cx.like(x, 0);
  Value* top = cx.like(x, UINT8_MAX);
  Value* low = cx.emit(Op::Min, {cx.emit(Op::ReduceMin, {x}, {{"keepdims", 0}}), zero});
  Value* high = cx.emit(Op::Max, {cx.emit(Op::ReduceMax, {x}, {{"keepdims", 0}}), zero});
  Value* is_spread = cx.less(low, high);
  Value* scale = cx.where(is_spread, cx.div(cx.sub(high, low), top), cx.like(x, 1));
  // Quantizing rounds and saturates just as the zero point needs.
  Value* zero_point = cx.emit(Op::QuantizeLinear, {cx.emit(Op::Neg, {low}), scale});
  cx.replace({cx.emit(Op::QuantizeLinear, {x, scale, zero_point}), scale, zero_point});
}

// A number is `count` digits in a base, the least significant first.
struct Digits {
  int64_t base, count;

  Ints powers() const {
    Ints all = {1};
    while (std::ssize(all) < count) all.push_back(all.back() * base);
    return all;
  }
};

// Codes are the digits of a group's number, and its bits, all groups in a row, are the digits of the words.
struct Packing {
  Digits codes, group_bits;
};

Packing packing_of(const Lowering& cx) {
  const int64_t bits = cx.integer("bits");
  if (bits < 0 || bits > 8) refuse("its bits are out of range");
  const Digits codes = bits > 0 ? Digits{int64_t{1} << bits, 1} : Digits{cx.integer("radix"), cx.integer("group_size")};
  if (codes.base < 2 || codes.count < 1) refuse("it needs bits, or a radix and a group_size");
  uint64_t limit = 1;
  for (int64_t i = 0; i < codes.count; ++i) {
    if (limit > static_cast<uint64_t>(INT64_MAX / codes.base)) refuse("its groups do not fit 63 bits");
    limit *= codes.base;
  }
  return {codes, {2, static_cast<int64_t>(std::bit_width(limit - 1))}};
}

Value* rounded_up_quotient(Lowering& cx, Value* size, int64_t divisor) {
  return cx.div(cx.add(size, cx.ints({divisor - 1})), cx.ints({divisor}));
}

// These two work on the last axis.
Value* split_into_digits(Lowering& cx, Value* numbers, Digits digits) {
  if (digits.count == 1) return numbers;
  const int rank = cx.rank_of(numbers);
  Value* shifted = cx.div(cx.unsqueeze(numbers, {rank}), cx.ints(digits.powers()));
  return cx.join_axes(cx.emit(Op::Mod, {shifted, cx.int64(digits.base)}), rank - 1, 2);
}

Value* join_digits(Lowering& cx, Value* all, Digits digits) {
  if (digits.count == 1) return all;
  const int rank = cx.rank_of(all);
  Value* length = cx.size(all, -1);
  Value* missing = cx.sub(cx.mul(rounded_up_quotient(cx, length, digits.count), cx.ints({digits.count})), length);
  Value* padded = cx.concat({all, cx.filled({cx.sizes(all, 0, -1), missing}, ElemType::int64)}, rank - 1);
  Value* terms = cx.mul(cx.split_axis(padded, rank - 1, {-1, digits.count}), cx.ints(digits.powers()));
  // A product keeps all 63 bits, where runtimes may sum in double precision.
  return cx.squeeze(cx.emit(Op::MatMul, {terms, cx.filled({cx.ints({digits.count, 1})}, ElemType::int64, 1)}), {rank});
}

Value* move_axis(Lowering& cx, Value* x, bool to_back) {
  const int rank = cx.rank_of(cx.input(0));
  const int64_t axis = cx.front_axis(cx.integer("axis"), cx.input(0));
  if (axis == rank - 1) return x;
  return cx.transpose(x, to_back ? moving_axis(rank, axis, rank - 1) : moving_axis(rank, rank - 1, axis));
}

Digits word_bits(ElemType type) {
  if (type != ElemType::uint8 && type != ElemType::uint32) refuse("its words must be uint8 or uint32");
  return {2, bit_width(type)};
}

void pack(Lowering& cx) {
  const Packing packing = packing_of(cx);
  const auto word = static_cast<ElemType>(cx.integer("output_type"));
  Value* groups = join_digits(cx, move_axis(cx, cx.cast(cx.input(0), ElemType::int64), true), packing.codes);
  Value* words = join_digits(cx, split_into_digits(cx, groups, packing.group_bits), word_bits(word));
  cx.replace({cx.cast(move_axis(cx, words, false), word)});
}

void unpack(Lowering& cx) {
  const Packing packing = packing_of(cx);
  Value* words = move_axis(cx, cx.cast(cx.input(0), ElemType::int64), true);
  Value* bits = split_into_digits(cx, words, word_bits(cx.type_of(cx.input(0))));
  Value* codes = split_into_digits(cx, join_digits(cx, bits, packing.group_bits), packing.codes);
  codes = cx.slice_axis(codes, -1, cx.ints({0}), cx.reshape(cx.input(1), {1}));
  cx.replace({cx.cast(move_axis(cx, codes, false), ElemType::uint8)});
}

constexpr Expansion kQuantizationExpansions[] = {
    {Op::DequantizeLinear, dequantize_linear, ExpansionKind::equivalent},
    {Op::DynamicQuantizeLinear, dynamic_quantize_linear},
    {Op::Pack, pack},
    {Op::QuantizeLinear, quantize_linear, ExpansionKind::equivalent},
    {Op::Unpack, unpack},
};

}  // namespace

std::span<const Expansion> quantization_expansions() { return kQuantizationExpansions; }

}  // namespace onnxc::core
