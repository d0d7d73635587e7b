// Python's operators on operands. Beside a tensor they are ONNX's, element by element; between literals and weak values
// they are Python's own, and the result stays untyped.
#pragma once

#include <optional>
#include <string_view>

#include "author/builder.h"

namespace onnxc::core {

enum class Binary : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  matrix_multiply,
  bit_and,
  bit_or,
  bit_xor,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
};
enum class Unary : uint8_t { negate, plus, invert, logical_not, absolute };

// By Python's spelling: "//", "<=", "not", "abs".
std::optional<Binary> parse_binary(std::string_view symbol);
std::optional<Unary> parse_unary(std::string_view symbol);

Operand binary(Builder& builder, Binary op, const Operand& a, const Operand& b);
Operand unary(Builder& builder, Unary op, const Operand& a);

// Whether a tensor of one element is not zero: a boolean literal, or a value that is a boolean scalar.
Operand truth(Builder& builder, const Operand& a);

// Python's arithmetic on two literals.
Literal fold(Binary op, const Literal& a, const Literal& b);

}  // namespace onnxc::core
