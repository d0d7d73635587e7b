// Reads and writes the standard streams, and lays out tables.
#include "cli/console.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

bool wants_colour() { return core::takes_escape_codes(stderr) && core::environment_variable("NO_COLOR").empty(); }

std::string with_coloured_label(std::string text, Severity severity) {
  const bool is_error = severity == Severity::error;
  const std::string_view label = is_error ? "error:" : "warning:";
  const size_t at = text.find(label);
  if (at == std::string::npos) return text;
  return text.replace(at, label.size(), core::cat(is_error ? "\033[1;31m" : "\033[1;35m", label, "\033[0m"));
}

size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string read_standard_input() {
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), stdin)) bytes.append(block.data(), count);
  if (std::ferror(stdin) != 0) throw Error(core::cat("cannot read standard input: ", std::strerror(errno)));
  return bytes;
}

void show_status(std::string_view text) {
  static bool is_shown = false;
  if (text.empty() ? !is_shown : !core::takes_escape_codes(stderr)) return;
  is_shown = !text.empty();
  // The cursor goes back to the margin, so that what another program prints replaces the status.
  std::fputs(core::cat("\033[K", text, '\r').c_str(), stderr);
}

void print_out(std::string_view bytes) {
  show_status({});
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw Error(core::cat("cannot write to standard output: ", std::strerror(errno)));
  }
}

void print_err(std::string_view text) {
  show_status({});
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_diagnostics(const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    const std::string text = diagnostic.to_string() + "\n";
    print_err(wants_colour() ? with_coloured_label(text, diagnostic.severity) : text);
  }
}

std::string printable(std::string_view name) {
  std::string text = core::without_terminal_codes(name);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '\n' || c == '\t'; }, '?');
  return text;
}

std::string format_table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), character_count(row[i]));
  }
  std::string table;
  for (const Row& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]), padding(widths[i] - character_count(cell), ' ');
      line += alignment[i] == 'r' ? core::cat(padding, cell, "  ") : core::cat(cell, padding, "  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
    table += line + "\n";
  }
  return table;
}

}  // namespace onnxc::cli
