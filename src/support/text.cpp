// Numbers as text, and the names nearest to a misspelt one.
#include "support/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

namespace onnxc::core {
namespace {

template <class Number, class... Format>
void append_digits(std::string& out, Number number, Format... format) {
  std::array<char, 40> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number, format...).ptr;
  out.append(digits.data(), std::find(digits.data(), end, '('));  // libc++ writes "-nan(ind)" and "nan(snan)".
}

size_t edit_distance(std::string_view a, std::string_view b) {
  constexpr size_t kLongest = 200;  // Bounds the quadratic work.
  a = a.substr(0, kLongest);
  b = b.substr(0, kLongest);
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (lower(a[i]) == lower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

void append(std::string& out, float number) { append_digits(out, number); }
void append(std::string& out, double number) { append_digits(out, number); }

std::string quote(std::string_view name) { return cat('\'', name, '\''); }

std::string without_terminal_codes(std::string_view text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // Terminals also obey U+0080 to U+009F, of which one stands for ESC [.
    const bool is_c1 = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    const bool is_control = is_c1 || byte == 0x7F || (byte < ' ' && byte != '\n' && byte != '\t');
    safe += is_control ? '?' : text[i];
    if (is_c1) ++i;
  }
  return safe;
}

std::string counted(int64_t count, std::string_view noun) { return cat(count, ' ', noun, count == 1 ? "" : "s"); }

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return cat(bytes, " B");
  constexpr std::array kUnits{" KiB", " MiB", " GiB", " TiB"};
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  std::string out;
  append_digits(out, size, std::chars_format::fixed, 1);
  return out + kUnits[unit];
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string>& candidates) {
  std::vector<std::pair<size_t, std::string_view>> ranked;
  ranked.reserve(candidates.size());
  for (const std::string& candidate : candidates) ranked.emplace_back(edit_distance(name, candidate), candidate);
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> nearest;
  for (const auto& [distance, candidate] : ranked) {
    if (nearest.size() == 3 || distance > 2 * ranked.front().first) break;
    nearest.emplace_back(candidate);
  }
  return nearest;
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates) {
  std::vector<std::string> nearest = nearest_names(name, candidates);
  for (std::string& candidate : nearest) candidate = quote(candidate);
  return nearest.empty() ? "" : cat("; did you mean ", join(nearest, " or "), "?");
}

}  // namespace onnxc::core
