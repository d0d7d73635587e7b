// The standard streams: results go to standard output, and all else to standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "onnxc/error.h"

namespace onnxc::cli {

std::string read_standard_input();
// A passing line on standard error, if that is a terminal. Empty text erases it, as printing anything does.
void show_status(std::string_view text);
// Throws if the bytes cannot be written, as on a full disk.
void print_out(std::string_view bytes);
void print_err(std::string_view text);
// To standard error, in colour on a terminal unless NO_COLOR is set.
void print_diagnostics(const std::vector<Diagnostic>& diagnostics);

// A name from a model, made unable to break a line or drive the terminal.
std::string printable(std::string_view name);

using Row = std::vector<std::string>;
// Columns two spaces apart. `alignment` has an 'l' or an 'r' for each. Cells are made printable.
std::string format_table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "");

}  // namespace onnxc::cli
