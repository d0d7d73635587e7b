// Reads the shared flags, and the models that they name.
#include "cli/options.h"

#include <algorithm>
#include <set>

#include "cli/console.h"
#include "cli/recode.h"
#include "format/sniff.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// A transform may pass on the warnings of its input.
void print_new_warnings(const std::vector<Diagnostic>& warnings) {
  static std::set<std::string> printed;
  for (const Diagnostic& warning : warnings) {
    if (printed.insert(warning.to_string()).second) print_diagnostics({warning});
  }
}

Model read_piped_model(int64_t* size) {
  std::string bytes = read_piped_bytes();
  if (size) *size = static_cast<int64_t>(bytes.size());
  return core::looks_like_text(bytes) ? parse(std::move(bytes)) : from_bytes(std::move(bytes));
}

}  // namespace

InputSizes input_sizes(const Arguments& arguments) {
  return {.shapes = arguments.shapes(kInputFlag), .dims = arguments.sizes(kDimFlag)};
}

std::string read_piped_bytes() {
  if (core::is_terminal(stdin)) throw UsageError("'-' reads a model from a pipe, but standard input is a terminal");
  return read_standard_input();
}

Model read_model(const std::string& path, int64_t* piped_bytes) {
  Model model = path == "-"        ? read_piped_model(piped_bytes)
                : needs_onnx(path) ? read_through_onnx(path)
                                   : load(core::to_path(path));
  print_new_warnings(model.warnings());
  return model;
}

Output::Output(const Arguments& arguments) : Output(arguments, arguments.required(kOutputFlag.name)) {}

Output::Output(const Arguments& arguments, std::string path) : path_(std::move(path)) {
  arguments.forbid_together(kExternalDataFlag.name, kEmbedFlag.name);
  if (arguments.has(kExternalDataFlag.name)) options_.data = DataPlacement::external;
  if (arguments.has(kEmbedFlag.name)) options_.data = DataPlacement::embedded;
  if (path_.empty()) throw UsageError("the name of the output is empty");
  if (options_.data == DataPlacement::external && needs_onnx(path_)) {
    throw UsageError("--external-data goes only with the binary and .onnxtxt forms");
  }
  if (!takes_standard_output()) return;
  if (options_.data == DataPlacement::external) throw UsageError("--external-data needs a file to write, not a pipe");
  if (core::is_terminal(stdout)) throw UsageError("a binary model is not for a terminal; add '| onnxc print -'");
}

int64_t Output::write(const Model& model) const {
  print_new_warnings(model.warnings());
  if (is_pipe()) {
    const std::string bytes = model.to_bytes();
    print_out(bytes);
    return static_cast<int64_t>(bytes.size());
  }
  needs_onnx(path_) ? write_through_onnx(model, path_) : print_new_warnings(model.save(core::to_path(path_), options_));
  return file_bytes(path_);
}

bool Output::takes_standard_output() const { return is_pipe() || core::is_standard_output(path_); }

void Output::report(std::string_view text) const { takes_standard_output() ? print_err(text) : print_out(text); }

int64_t file_bytes(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(core::to_path(path), error);
  return error ? 0 : static_cast<int64_t>(size);
}

}  // namespace onnxc::cli
