// onnxc check
#include "cli/console.h"
#include "cli/options.h"
#include "cli/recode.h"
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
  return looks_like_text(bytes) ? check_text(std::move(bytes)) : check_bytes(std::move(bytes));
}

core::Json diagnostics_as_json(const std::vector<Diagnostic>& diagnostics) {
  core::Json list = core::Json::array();
  for (const Diagnostic& found : diagnostics) {
    core::Json entry = core::Json::object();
    entry.set("message", found.message).set("file", found.file).set("line", found.line).set("column", found.column);
    entry.set("path", found.path).set("excerpt", found.excerpt).set("notes", core::Json::array_of(found.notes));
    list.push(std::move(entry));
  }
  return list;
}

std::string check_verdict(const CheckReport& report) {
  std::string verdict = report.ok() ? "valid" : core::counted(std::ssize(report.errors), "error");
  if (report.warnings.empty()) return verdict;
  return core::cat(verdict, ", ", core::counted(std::ssize(report.warnings), "warning"));
}

int run_check(const Arguments& arguments) {
  const std::string& path = arguments.operand(0);
  const CheckReport report = check_operand(path);
  if (arguments.has(kJsonFlag.name)) {
    core::Json json = core::Json::object();
    json.set("ok", report.ok()).set("errors", diagnostics_as_json(report.errors));
    print_out(json.set("warnings", diagnostics_as_json(report.warnings)).to_text());
  } else {
    // The errors come last, where they stay in view.
    print_diagnostics(report.warnings);
    print_diagnostics(report.errors);
    print_out(core::cat(printable(path), ": ", check_verdict(report), '\n'));
  }
  return report.ok() ? kSuccess : kFailure;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "list everything that is wrong with a model",
      .operands = "IN",
      .flags = {kJsonFlag},
      .examples = {"onnxc check model.onnx", "onnxc check model.onnxtxt --json"},
      .run = run_check,
  };
}

}  // namespace onnxc::cli
