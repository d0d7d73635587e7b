#include "ops/einsum.h"

#include <algorithm>

#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr std::string_view kEinsumLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// Shortens "..." to one character. Returns whether the term is well formed.
bool normalize_term(std::string& term) {
  const size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) term.erase(ellipsis, 3);
  if (term.find_first_not_of(kEinsumLetters) != std::string::npos) return false;
  if (ellipsis != std::string::npos) term.insert(ellipsis, 1, EinsumEquation::kEllipsis);
  return true;
}

}  // namespace

bool EinsumEquation::has_ellipsis() const {
  return std::ranges::any_of(operands, [](const std::string& term) { return term.find(kEllipsis) != term.npos; });
}

std::string EinsumEquation::to_string() const {
  std::string text;
  for (const char letter : cat(join(operands, ","), "->", result)) text.append(letter == kEllipsis ? 3 : 1, letter);
  return text;
}

std::optional<EinsumEquation> parse_einsum(std::string_view equation) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow);
  EinsumEquation parsed{.operands = split(left, ','), .is_implicit = arrow == std::string::npos};
  if (parsed.operands.empty()) parsed.operands.emplace_back();
  if (!parsed.is_implicit) parsed.result = text.substr(arrow + 2);
  if (!std::ranges::all_of(parsed.operands, normalize_term) || !normalize_term(parsed.result)) return std::nullopt;
  if (parsed.is_implicit) {
    if (parsed.has_ellipsis()) parsed.result += EinsumEquation::kEllipsis;
    for (const char letter : kEinsumLetters) {
      if (std::ranges::count(left, letter) == 1) parsed.result += letter;
    }
  }
  return parsed;
}

}  // namespace onnxc::core
