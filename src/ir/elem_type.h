// The element types of tensors.
#pragma once

#include <array>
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

namespace elem_table {

enum class Family : uint8_t { other, real, complex, signed_integer, unsigned_integer };

struct ElemTraits {
  std::string_view name;
  int bits;
  Family family;
  int ir_version;
};

inline constexpr std::array<ElemTraits, kElemTypeCount> kElemTraits{{
    {"undefined", 0, Family::other, 1},
    {"float", 32, Family::real, 1},
    {"uint8", 8, Family::unsigned_integer, 1},
    {"int8", 8, Family::signed_integer, 1},
    {"uint16", 16, Family::unsigned_integer, 1},
    {"int16", 16, Family::signed_integer, 1},
    {"int32", 32, Family::signed_integer, 1},
    {"int64", 64, Family::signed_integer, 1},
    {"string", 0, Family::other, 1},
    {"bool", 8, Family::other, 1},
    {"float16", 16, Family::real, 1},
    {"double", 64, Family::real, 1},
    {"uint32", 32, Family::unsigned_integer, 1},
    {"uint64", 64, Family::unsigned_integer, 1},
    {"complex64", 64, Family::complex, 1},
    {"complex128", 128, Family::complex, 1},
    {"bfloat16", 16, Family::real, 4},
    {"float8e4m3fn", 8, Family::real, 9},
    {"float8e4m3fnuz", 8, Family::real, 9},
    {"float8e5m2", 8, Family::real, 9},
    {"float8e5m2fnuz", 8, Family::real, 9},
    {"uint4", 4, Family::unsigned_integer, 10},
    {"int4", 4, Family::signed_integer, 10},
    {"float4e2m1", 4, Family::real, 11},
    {"float8e8m0", 8, Family::real, 12},
    {"uint2", 2, Family::unsigned_integer, 13},
    {"int2", 2, Family::signed_integer, 13},
    {"float6e2m3", 6, Family::real, 14},
    {"float6e3m2", 6, Family::real, 14},
}};

constexpr bool is_listed(ElemType type) { return static_cast<uint32_t>(type) < kElemTraits.size(); }

constexpr const ElemTraits& traits_of(ElemType type) {
  return kElemTraits[is_listed(type) ? static_cast<size_t>(type) : 0];
}

}  // namespace elem_table

// Bits per element in raw data; 0 for strings and for unknown types.
constexpr int bit_width(ElemType type) { return elem_table::traits_of(type).bits; }
// Real floating point of any width.
constexpr bool is_float(ElemType type) { return elem_table::traits_of(type).family == elem_table::Family::real; }
constexpr bool is_complex(ElemType type) { return elem_table::traits_of(type).family == elem_table::Family::complex; }
constexpr bool is_signed_integer(ElemType type) {
  return elem_table::traits_of(type).family == elem_table::Family::signed_integer;
}
// Not bool.
constexpr bool is_integer(ElemType type) {
  return is_signed_integer(type) || elem_table::traits_of(type).family == elem_table::Family::unsigned_integer;
}
// The IR version that introduced the type.
constexpr int first_ir_version(ElemType type) { return elem_table::traits_of(type).ir_version; }

}  // namespace onnxc::core
