#include "pipeline/old_opsets.h"

#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "passes/opset.h"
#include "pipeline/optimize.h"

namespace onnxc::core {
namespace {

// Whether some node has a version that opset 7 replaced. Runtimes may have no kernel for those.
bool has_superseded_operator(const Model& model) {
  bool found = false;
  for_each_node(model.graph(), [&](const Node& node) {
    found |= node.domain().empty() && schema_of(node) != find_schema(node.op(), kOldestOpset);
  });
  return found;
}

}  // namespace

std::unique_ptr<Model> optimize_in_newer_opset(const Model& model, const OptimizeOptions& options,
                                               OptimizeReport& report, std::vector<Diagnostic>& warnings) {
  const int opset = model.graph().opset();
  if (options.opset || opset == 0 || opset >= kOldestOpset || !Target::load(options.target)->is_group()) return nullptr;
  std::unique_ptr<Model> copy = clone_model(model);
  OptimizeReport own_report = report;
  std::vector<Diagnostic> own_warnings;
  try {
    const std::shared_ptr<const Target> standard = Target::load("onnx");
    convert_opset(*copy, kOldestOpset, {}, {}, *standard);
    copy->ir_version = model.ir_version;
    own_warnings = run_optimizer(*copy, options, own_report);
    convert_opset(*copy, opset, {}, {}, *standard);
  } catch (const Error&) {
    return nullptr;  // An error that is not the conversion's comes again when the model itself is optimized.
  }
  if (has_superseded_operator(*copy) && !has_superseded_operator(model)) return nullptr;
  copy->ir_version = model.ir_version;
  legalize(*copy);
  report = std::move(own_report);
  warnings.insert(warnings.end(), own_warnings.begin(), own_warnings.end());
  return copy;
}

}  // namespace onnxc::core
