// Hashing of words, the same on every run and platform.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace onnxc::core {

constexpr uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

// Calls `take` on each eight bytes as a word. The last may be shorter.
template <class Take>
void for_each_word(std::string_view text, const Take& take) {
  const bool is_long = text.size() >= sizeof(uint64_t);
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    take(word);
  }
  if (text.empty()) return;
  uint64_t last = 0;
  if (is_long) {
    std::memcpy(&last, text.data() + text.size() - sizeof last, sizeof last);
    last >>= 8 * (sizeof last - text.size());
  } else {
    for (size_t i = 0; i < text.size(); ++i) last |= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
  }
  take(last);
}

inline uint64_t hash_of_text(std::string_view text, uint64_t hash) {
  for_each_word(text, [&](uint64_t word) { hash = mix(hash, word); });
  return mix(hash, text.size());
}

}  // namespace onnxc::core
