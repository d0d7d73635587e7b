#include "ir/elem_type.h"

#include <array>

namespace onnxc::core {
namespace {

enum class Family : uint8_t { other, real, complex, signed_integer, unsigned_integer };

struct ElemTraits {
  std::string_view name;
  int bits;
  Family family;
  int ir_version;
};

constexpr std::array<ElemTraits, kElemTypeCount> kElemTraits{{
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

bool is_listed(ElemType type) { return static_cast<uint32_t>(type) < kElemTraits.size(); }

const ElemTraits& traits_of(ElemType type) { return kElemTraits[is_listed(type) ? static_cast<size_t>(type) : 0]; }

}  // namespace

std::string to_string(ElemType type) {
  return is_listed(type) ? std::string(traits_of(type).name) : "type" + std::to_string(static_cast<int>(type));
}

std::optional<ElemType> parse_elem_type(std::string_view name) {
  for (size_t i = 1; i < kElemTraits.size(); ++i) {
    if (kElemTraits[i].name == name) return static_cast<ElemType>(i);
  }
  return std::nullopt;
}

int bit_width(ElemType type) { return traits_of(type).bits; }
bool is_float(ElemType type) { return traits_of(type).family == Family::real; }
bool is_integer(ElemType type) { return is_signed_integer(type) || traits_of(type).family == Family::unsigned_integer; }
bool is_signed_integer(ElemType type) { return traits_of(type).family == Family::signed_integer; }
bool is_complex(ElemType type) { return traits_of(type).family == Family::complex; }
int first_ir_version(ElemType type) { return traits_of(type).ir_version; }

}  // namespace onnxc::core
