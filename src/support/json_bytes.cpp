#include "support/json_bytes.h"

#include <algorithm>
#include <charconv>

#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kEscapedNul = "\\u0000";

// The length of the well-formed multi-byte UTF-8 character that `text` starts with, or 0.
size_t multibyte_length(std::string_view text) {
  const auto byte = [&](size_t i) -> unsigned { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const unsigned lead = byte(0);
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // These bounds exclude overlong forms, surrogates and code points past U+10FFFF.
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

// -1 unless `text` starts with `digits` hexadecimal digits.
int hex_number(std::string_view text, size_t digits) {
  int number = 0;
  if (text.size() < digits || text.starts_with('-')) return -1;
  return std::from_chars(text.data(), text.data() + digits, number, 16).ptr == text.data() + digits ? number : -1;
}

// Copies JSON text, letting `rewrite` translate each escape. It returns how many characters it took, or 0 to keep them.
template <class Rewrite>
std::string rewrite_escapes(std::string_view text, const Rewrite& rewrite) {
  std::string out;
  for (size_t escape = 0; (escape = text.find('\\')) != text.npos;) {
    out += text.substr(0, escape);
    text.remove_prefix(escape);
    const size_t taken = rewrite(text, out);
    if (taken == 0) out += text.substr(0, 2);
    text.remove_prefix(std::min(taken == 0 ? 2 : taken, text.size()));
  }
  return out += text;
}

}  // namespace

std::string mark_stray_bytes(std::string_view value) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string out;
  while (!value.empty()) {
    const auto byte = static_cast<unsigned char>(value.front());
    const size_t length = byte > 0 && byte < 0x80 ? 1 : multibyte_length(value);
    out += length > 0 ? std::string(value.substr(0, length)) : cat('\0', kHex[byte >> 4], kHex[byte & 15]);
    value.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string unmark_stray_bytes(std::string_view value) {
  std::string out;
  for (size_t i = 0; i < value.size(); i += value[i] == '\0' ? 3 : 1)
    out += value[i] == '\0' ? static_cast<char>(hex_number(value.substr(i + 1), 2)) : value[i];
  return out;
}

std::string marks_for_escapes(std::string_view text) {
  return rewrite_escapes(text, [](std::string_view escape, std::string& out) -> size_t {
    const int unit = escape.starts_with("\\u") ? hex_number(escape.substr(2), 4) : -1;
    if (unit >= 0xD800 && unit <= 0xDBFF) {  // The next escape is the second half of one character.
      out += escape.substr(0, 12);
      return 12;
    }
    if (unit != 0 && (unit < 0xDC80 || unit > 0xDCFF)) return 0;
    out += cat(kEscapedNul, escape.substr(4, 2));
    return 6;
  });
}

std::string escapes_for_marks(std::string_view text) {
  return rewrite_escapes(text, [](std::string_view escape, std::string& out) -> size_t {
    if (!escape.starts_with(kEscapedNul)) return 0;
    const std::string_view digits = escape.substr(kEscapedNul.size(), 2);
    out += cat(digits == "00" ? "\\u00" : "\\udc", digits);
    return kEscapedNul.size() + 2;
  });
}

}  // namespace onnxc::core
