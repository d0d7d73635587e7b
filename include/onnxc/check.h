// Checking a model against the ONNX standard.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

struct CheckReport {
  std::vector<Diagnostic> errors;    // Departures from the standard, whether or not a runtime would put up with them.
  std::vector<Diagnostic> warnings;  // What is legal, but probably a slip.

  bool is_unsure = false;  // From check_target(): a warning says why the model may not run after all.

  bool ok() const { return errors.empty(); }
};

// A bad model does not make these throw, and no weights are read.
CheckReport check(const Model& model);

// These also report what load(), from_bytes() and parse() refuse or mend: undefined values, cycles, unsorted nodes, and
// a file that cannot be read.
CheckReport check_file(const std::filesystem::path& path);
CheckReport check_bytes(std::string bytes);
CheckReport check_text(std::string text);

// Whether the model will load and be right on `target`, the name of a built-in target or the path of a target file. The
// errors are the nodes that will not; departures from the standard that runtimes put up with are only warnings here.
CheckReport check_target(const Model& model, const std::string& target);

}  // namespace onnxc
