// SHA-1 as FIPS 180-4 defines it.
#include "support/sha1.h"

#include <array>
#include <bit>

#include "support/progress.h"

namespace onnxc::core {
namespace {

constexpr size_t kSha1Block = 64;
using Sha1State = std::array<uint32_t, 5>;

void add_sha1_block(Sha1State& state, const char* block) {
  std::array<uint32_t, 80> words{};
  for (size_t i = 0; i < kSha1Block; ++i) words[i / 4] = words[i / 4] << 8 | static_cast<uint8_t>(block[i]);
  for (size_t i = 16; i < words.size(); ++i) {
    words[i] = std::rotl(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
  }
  auto [a, b, c, d, e] = state;
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32_t mixed = i < 20   ? ((b & c) | (~b & d)) + 0x5A827999
                           : i < 40 ? (b ^ c ^ d) + 0x6ED9EBA1
                           : i < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC
                                    : (b ^ c ^ d) + 0xCA62C1D6;
    const uint32_t next = std::rotl(a, 5) + mixed + e + words[i];
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

}  // namespace

std::string sha1_of(const InputFile& file, std::string_view part) {
  constexpr int64_t kStepBytes = int64_t{1} << 20;
  Sha1State state{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
  const uint64_t bits = uint64_t{part.size()} * 8;
  const size_t whole = part.size() / kSha1Block * kSha1Block;
  for (size_t at = 0; at < whole; at += kSha1Block) {
    add_sha1_block(state, part.data() + at);
    if ((at + kSha1Block) % kStepBytes != 0) continue;
    file.release(kStepBytes);
    advance(kStepBytes);
  }
  std::string tail = std::string(part.substr(whole)) + '\x80';
  while (tail.size() % kSha1Block != kSha1Block - sizeof bits) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bits >> shift);
  for (size_t at = 0; at < tail.size(); at += kSha1Block) add_sha1_block(state, tail.data() + at);

  std::string digits;
  for (const uint32_t word : state) {
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

}  // namespace onnxc::core
