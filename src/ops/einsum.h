// The equation of an Einsum, parsed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onnxc::core {

// A term has one letter for each axis, and at most one kEllipsis, which stands for any number of axes.
struct EinsumEquation {
  static constexpr char kEllipsis = '.';

  std::vector<std::string> operands;
  std::string result;
  // The result was left out, so it is the ellipsis and then the letters that occur once, in ASCII order.
  bool is_implicit = false;

  bool has_ellipsis() const;
  // With the result spelled out.
  std::string to_string() const;
};

// Nothing if a term holds anything but letters and one "...".
std::optional<EinsumEquation> parse_einsum(std::string_view equation);

}  // namespace onnxc::core
