// Floats from text, by std::from_chars where there is one.
#include "support/scan.h"

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>

namespace onnxc::core {
namespace {

template <class T>
std::from_chars_result scan_real(std::string_view text, T& number) {
#ifdef __cpp_lib_to_chars
  return std::from_chars(text.data(), text.data() + text.size(), number);
#else
  return scan_with_strtod(text, number);
#endif
}

}  // namespace

template <std::floating_point T>
std::from_chars_result scan_with_strtod(std::string_view text, T& number) {
  if (text.starts_with('+')) return {text.data(), std::errc::invalid_argument};
  // strtod also takes spaces and hexadecimal numbers, and wants the locale's decimal point.
  std::string copy(text.substr(0, text.find_first_not_of("+-.0123456789eEaAfFiInNtTyY")));
  const std::string_view local_point = std::localeconv()->decimal_point;
  const size_t point = copy.find('.');
  if (point != std::string::npos) copy.replace(point, 1, local_point);

  char* stop = nullptr;
  errno = 0;
  const auto value =
      static_cast<T>(std::same_as<T, float> ? std::strtof(copy.c_str(), &stop) : std::strtod(copy.c_str(), &stop));
  size_t length = stop - copy.c_str();
  if (length == 0) return {text.data(), std::errc::invalid_argument};
  if (length > point) length -= local_point.size() - 1;
  if (errno == ERANGE && (value == 0 || std::isinf(value)))
    return {text.data() + length, std::errc::result_out_of_range};
  number = value;
  return {text.data() + length, std::errc()};
}
template std::from_chars_result scan_with_strtod(std::string_view text, float& number);
template std::from_chars_result scan_with_strtod(std::string_view text, double& number);

std::from_chars_result scan_number(std::string_view text, float& number) { return scan_real(text, number); }
std::from_chars_result scan_number(std::string_view text, double& number) { return scan_real(text, number); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace onnxc::core
