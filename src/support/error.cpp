// Prints diagnostics in the form that compilers use.
#include "onnxc/error.h"

#include <algorithm>

#include "support/text.h"

namespace onnxc {
namespace {

using core::cat;

std::string quote_source_line(const Diagnostic& diagnostic) {
  constexpr size_t kContext = 80;
  const std::string& line = diagnostic.excerpt;
  const size_t caret = std::min(line.size(), static_cast<size_t>(std::max(diagnostic.column, 1) - 1));
  const auto continues_character = [&](size_t i) { return i < line.size() && (line[i] & 0xC0) == 0x80; };
  size_t first = caret > kContext ? caret - kContext : 0;
  size_t last = std::min(line.size(), caret + kContext);
  while (first < caret && continues_character(first)) ++first;
  while (continues_character(last)) ++last;

  std::string indent = first > 0 ? "   " : "";
  for (size_t i = first; i < caret; ++i) {
    if (!continues_character(i)) indent += line[i] == '\t' ? '\t' : ' ';
  }
  const std::string number = cat("   ", diagnostic.line);
  return cat("\n", number, " | ", first > 0 ? "..." : "", line.substr(first, last - first),
             last < line.size() ? "..." : "", "\n", std::string(number.size(), ' '), " | ", indent, "^");
}

std::string print_all(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += cat(text.empty() ? "" : "\n", diagnostic.to_string());
  return text;
}

Diagnostic plain_error(const std::string& message) {
  Diagnostic diagnostic;
  diagnostic.message = message;
  return diagnostic;
}

}  // namespace

std::string Diagnostic::to_string() const {
  std::string text = file;
  if (line > 0) text += cat(file.empty() ? "" : ":", line, ":", column);
  if (!text.empty()) text += ": ";
  if (line == 0 && !path.empty()) text += cat(path, ": ");
  text += cat(severity == Severity::error ? "error: " : "warning: ", message);
  if (!excerpt.empty()) text += line > 0 ? quote_source_line(*this) : cat("\n    ", excerpt);
  for (const std::string& note : notes) text += cat("\nnote: ", note);
  return core::without_terminal_codes(text);
}

Error::Error(const std::string& message) : Error(plain_error(message)) {}

Error::Error(Diagnostic diagnostic) : Error(std::vector<Diagnostic>{std::move(diagnostic)}) {}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(print_all(diagnostics)), diagnostics_(std::move(diagnostics)) {}

}  // namespace onnxc
