#include "ops/exact_casts.h"

namespace onnxc::core {

int exact_integer_bits(ElemType type) {
  if (type == ElemType::boolean) return 1;
  if (is_integer(type)) return bit_width(type) < 8 ? 0 : bit_width(type) - (is_signed_integer(type) ? 1 : 0);
  return type == ElemType::float64 ? 53 : type == ElemType::float32 ? 24 : type == ElemType::float16 ? 11 : 0;
}

bool holds_every_value(ElemType wide, ElemType narrow) {
  if (narrow == ElemType::bfloat16) return wide == ElemType::float32 || wide == ElemType::float64;
  if (exact_integer_bits(narrow) == 0 || exact_integer_bits(wide) < exact_integer_bits(narrow)) return false;
  if (is_float(narrow)) return is_float(wide);
  return !is_signed_integer(narrow) || is_signed_integer(wide) || is_float(wide);
}

}  // namespace onnxc::core
