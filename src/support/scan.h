// Reading numbers and words from text, the same way in every locale and with every standard library.
#pragma once

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace onnxc::core {

// Of UTF-8. Editors on Windows may start a file with it.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// As std::from_chars, which older versions of libc++ lack for floats.
std::from_chars_result scan_number(std::string_view text, float& number);
std::from_chars_result scan_number(std::string_view text, double& number);
template <std::integral T>
std::from_chars_result scan_number(std::string_view text, T& number) {
  return std::from_chars(text.data(), text.data() + text.size(), number);
}
// What scan_number() is without std::from_chars. It is always compiled, so that it can be tested against that.
template <std::floating_point T>
std::from_chars_result scan_with_strtod(std::string_view text, T& number);

// Whether all of `text` is a number that fits.
template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = scan_number(text, number);
  return error == std::errc() && end == text.data() + text.size();
}

// Of the ASCII letters.
std::string lower_case(std::string_view text);

}  // namespace onnxc::core
