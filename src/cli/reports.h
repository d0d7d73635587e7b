// What the commands that report share: errors as JSON, and going through many models.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "onnxc/error.h"

namespace onnxc::cli {

core::Json diagnostics_as_json(const std::vector<Diagnostic>& diagnostics);
void add_members(core::Json& report, const core::Json& more);
// Adds the members "ok", which is false, and "errors".
core::Json& add_failure(core::Json& report, const std::vector<Diagnostic>& errors);

// Works on the model at `path`, and says whether all went well. With --json it adds members to `json`, which is
// otherwise null; then it prints its own report.
using ModelTask = std::function<bool(const std::string& path, core::Json* json)>;

// Runs the task on the only operand, and returns the exit status.
int run_on_one(const Arguments& arguments, const ModelTask& task);
// Runs the task on each operand, going on past those that fail, and sums up: "2 of 3 models " and then `done`.
int run_on_each(const Arguments& arguments, std::string_view done, const ModelTask& task);

}  // namespace onnxc::cli
