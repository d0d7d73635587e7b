// The public optimize() and rules().
#include "onnxc/optimize.h"

#include <chrono>

#include "api/model_access.h"
#include "check/check.h"
#include "onnxc/edit.h"
#include "pipeline/old_opsets.h"
#include "pipeline/optimize.h"
#include "report/summary.h"

namespace onnxc {
namespace {

ModelSize measure(const core::Model& model) {
  ModelInfo contents = core::count_contents(model);
  return {contents.nodes, contents.weight_bytes, std::move(contents.operators)};
}

}  // namespace

Model optimize(Model model, const OptimizeOptions& options, OptimizeReport* report) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Diagnostic> warnings;
  if (!options.drop_outputs.empty()) {
    model = edit(std::move(model), {.drop_outputs = options.drop_outputs});
    warnings = model.warnings();
  }
  if (options.check) {
    for (Diagnostic& warning : core::require_runnable(core::ModelAccess::read(model)))
      warnings.push_back(std::move(warning));
  }
  std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  OptimizeReport result;
  if (report) result.before = measure(*edited);
  if (std::unique_ptr<core::Model> copy = core::optimize_in_newer_opset(*edited, options, result, warnings)) {
    edited = std::move(copy);
  } else {
    for (Diagnostic& warning : core::run_optimizer(*edited, options, result)) warnings.push_back(std::move(warning));
  }
  if (report) {
    result.after = measure(*edited);
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    *report = std::move(result);
  }
  return core::ModelAccess::wrap(edited, std::move(warnings));
}

std::vector<RuleInfo> rules() { return core::list_rules(); }
PassList passes() { return core::list_passes(); }

}  // namespace onnxc
