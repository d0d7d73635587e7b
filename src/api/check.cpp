// The public checker.
#include "onnxc/check.h"

#include "api/model_access.h"
#include "check/check.h"
#include "format/read.h"
#include "passes/legalize/findings.h"
#include "support/files.h"

namespace onnxc {
namespace {

template <class Check>
CheckReport report_of_check(const Check& run) {
  std::vector<Diagnostic> diagnostics;
  try {
    diagnostics = run();
  } catch (const Error& error) {
    diagnostics = error.diagnostics();
  }
  CheckReport report;
  for (Diagnostic& diagnostic : diagnostics) {
    (diagnostic.severity == Severity::error ? report.errors : report.warnings).push_back(std::move(diagnostic));
  }
  return report;
}

}  // namespace

CheckReport check(const Model& model) {
  const core::Model& inner = core::ModelAccess::read(model);
  return report_of_check([&] { return core::check_strictly(inner); });
}

CheckReport check_target(const Model& model, const std::string& target) {
  const std::shared_ptr<const core::Target> loaded = core::Target::load(target);
  const core::Model& inner = core::ModelAccess::read(model);
  bool is_unsure = false;
  CheckReport report = report_of_check([&] {
    std::vector<Diagnostic> all = core::require_runnable(inner);
    core::Facts facts(inner);
    facts.infer_model();
    for (Diagnostic& finding : core::target_findings(inner, facts, *loaded)) {
      is_unsure |= finding.severity == Severity::warning;
      all.push_back(std::move(finding));
    }
    return all;
  });
  report.is_unsure = is_unsure && report.ok();
  return report;
}

CheckReport check_file(const std::filesystem::path& path) {
  return report_of_check(
      [&] { return core::check_strictly(core::read_file(core::from_path(path), core::OnFault::report)); });
}

CheckReport check_bytes(std::string bytes) {
  return report_of_check(
      [&] { return core::check_strictly(core::read_binary(std::move(bytes), {}, core::OnFault::report)); });
}

CheckReport check_text(std::string text) {
  return report_of_check(
      [&] { return core::check_strictly(core::read_text(std::move(text), {}, core::OnFault::report)); });
}

}  // namespace onnxc
