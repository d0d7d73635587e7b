// Hashing of words, the same on every run and platform.
#pragma once

#include <cstdint>

namespace onnxc::core {

constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace onnxc::core
