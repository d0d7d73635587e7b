// The element types of tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace onnxc::core {

// The numbers are those of the file format. A number that is not listed is kept as it is.
enum class ElemType : int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8e4m3fn = 17,
  float8e4m3fnuz = 18,
  float8e5m2 = 19,
  float8e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4e2m1 = 23,
  float8e8m0 = 24,
  uint2 = 25,
  int2 = 26,
  float6e2m3 = 27,
  float6e3m2 = 28,
};
constexpr int kElemTypeCount = 29;

// The name in ONNX's text syntax: "float", "double", "bool", "int64".
std::string to_string(ElemType type);
std::optional<ElemType> parse_elem_type(std::string_view name);

// Bits per element in raw data; 0 for strings and for unknown types.
int bit_width(ElemType type);
bool is_float(ElemType type);    // Real floating point of any width.
bool is_integer(ElemType type);  // Not bool.
bool is_signed_integer(ElemType type);
bool is_complex(ElemType type);
// The IR version that introduced the type.
int first_ir_version(ElemType type);

}  // namespace onnxc::core
