// Building messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnxc::core {

inline void append(std::string& out, std::string_view text) { out += text; }
inline void append(std::string& out, char c) { out += c; }
// Floats get the shortest digits that read back exactly.
void append(std::string& out, float number);
void append(std::string& out, double number);
template <std::integral T>
void append(std::string& out, T number) {
  out += std::to_string(number);
}

// cat("axis ", 3, " of ", quote(name))
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class Items>
std::string join(const Items& items, std::string_view separator = ", ") {
  std::string out;
  std::string_view before;
  for (const auto& item : items) {
    out += before;
    append(out, item);
    before = separator;
  }
  return out;
}

// A user's name inside a message: 'name'.
std::string quote(std::string_view name);
// With '?' for each control character but tabs and line feeds, so that a model's names cannot drive a terminal.
std::string without_terminal_codes(std::string_view text);
// "1 input", "2 inputs".
std::string counted(int64_t count, std::string_view noun);
// "1.5 MiB".
std::string format_bytes(int64_t bytes);
std::vector<std::string> split(std::string_view text, char separator);

// Up to three of `candidates`, the most like `name` first.
std::vector<std::string> nearest_names(std::string_view name, const std::vector<std::string>& candidates);
// "; did you mean 'a' or 'b'?", or nothing when there are no candidates.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace onnxc::core
