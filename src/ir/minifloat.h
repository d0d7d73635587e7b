// The floating-point types narrower than float, as bit patterns. Decoding is exact; encoding rounds to nearest even.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ir/elem_type.h"

namespace onnxc::core {

// True for float16, bfloat16 and the 8, 6 and 4 bit floats.
bool is_minifloat(ElemType type);

// How a number between two powers of two becomes a float8e8m0.
enum class PowerRounding : uint8_t { up, down, nearest };

// Cast's attributes, with its defaults. Both concern only the 8-bit floats.
struct Narrowing {
  bool saturate = true;
  PowerRounding power_rounding = PowerRounding::up;
};

float decode_minifloat(ElemType type, uint16_t bits);
// Rounds once. Too large a number becomes infinite in 16 bits, and the largest number in 6 or 4.
uint16_t encode_minifloat(ElemType type, double value, Narrowing narrowing = {});

// The 16-bit types again, without branches or calls, so that loops over weights vectorise.

inline float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  return static_cast<uint16_t>(((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16);
}

inline float from_float16(uint16_t bits) {
  const int32_t magnitude = (bits & 0x7fff) << 13;
  // Multiplying corrects the exponent's bias and normalises a subnormal.
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  const uint32_t special = magnitude >= 0x0f800000 ? 0x7f800000 : 0;
  return std::bit_cast<float>(finite | special | (uint32_t{bits} & 0x8000) << 16);
}

inline uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const auto magnitude = static_cast<int32_t>(bits & 0x7fffffff);
  // Floats near 0.5 are spaced as float16's subnormals are, so the addition does the rounding.
  const int32_t subnormal = std::bit_cast<int32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
  const int32_t normal = std::min((magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, 0x7c00);
  const int32_t is_small = -static_cast<int32_t>(magnitude < (113 << 23));
  const int32_t nan_bits = magnitude > 0x7f800000 ? 0x200 | (magnitude >> 13 & 0x3ff) : 0;
  return static_cast<uint16_t>((subnormal & is_small) | (normal & ~is_small) | nan_bits | (bits >> 16 & 0x8000));
}

}  // namespace onnxc::core
