// onnxc check
#include "cli/console.h"
#include "cli/options.h"
#include "cli/recode.h"
#include "cli/reports.h"
#include "format/sniff.h"
#include "onnxc/check.h"
#include "support/json.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

CheckReport check_operand(const std::string& path) {
  if (needs_onnx(path)) return check(read_through_onnx(path));
  if (path != "-") return check_file(core::to_path(path));
  std::string bytes = read_piped_bytes();
  return core::looks_like_text(bytes) ? check_text(std::move(bytes)) : check_bytes(std::move(bytes));
}

using OptionalTarget = std::optional<std::string>;

std::string check_verdict(const CheckReport& report, const OptionalTarget& target) {
  const std::string passed =
      !target ? "valid" : core::cat(report.is_unsure ? "unsure, but may run on " : "runs on ", printable(*target));
  std::string verdict = report.ok() ? passed : core::counted(std::ssize(report.errors), "error");
  if (target && !report.ok()) verdict += "; 'onnxc opt --target' mends what it can";
  if (report.warnings.empty()) return verdict;
  return core::cat(verdict, ", ", core::counted(std::ssize(report.warnings), "warning"));
}

bool check_one(const std::string& path, const OptionalTarget& target, core::Json* json) {
  const CheckReport report = target ? check_target(read_model(path), *target) : check_operand(path);
  if (json) {
    json->set("ok", report.ok()).set("errors", diagnostics_as_json(report.errors));
    json->set("warnings", diagnostics_as_json(report.warnings));
    if (target) json->set("unsure", report.is_unsure);
  } else {
    // The errors come last, where they stay in view.
    print_diagnostics(report.warnings);
    print_diagnostics(report.errors);
    print_out(core::cat(printable(path), ": ", check_verdict(report, target), '\n'));
  }
  return report.ok();
}

int run_check(const Arguments& arguments) {
  const OptionalTarget target = arguments.value("--target");
  const auto work = [&](const std::string& path, core::Json* json) { return check_one(path, target, json); };
  return arguments.operands().size() == 1 ? run_on_one(arguments, work)
                                          : run_on_each(arguments, target ? "passed" : "valid", work);
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "list everything that is wrong with a model",
      .operands = "IN...",
      .flags = {{"--target", "TARGET", "say instead whether it will run on this runtime, or by this target file"},
                kJsonFlag},
      .examples = {"onnxc check model.onnx", "onnxc check models/*.onnx --json",
                   "onnxc check model.onnx --target opencv"},
      .run = run_check,
  };
}

}  // namespace onnxc::cli
