#include "onnxc/optimize.h"

#include <chrono>

#include "api/model_access.h"
#include "check/check.h"
#include "ir/walk.h"
#include "transform/optimize.h"

namespace onnxc {
namespace {

ModelSize measure(const core::Model& model) {
  ModelSize size;
  std::vector<int64_t> counts(core::kOpCount);
  const auto add_weight = [&](const core::Tensor& tensor) { size.weight_bytes += tensor ? tensor.byte_size() : 0; };
  for (core::Graph* root : model.roots()) {
    core::for_each_graph(*root, [&](const core::Graph& graph) {
      for (const core::Value* value : graph.initializers()) add_weight(value->initializer());
      for (const core::Node& node : graph.nodes()) {
        if (node.is(core::Op::Constant) && node.output()) add_weight(node.output()->constant());
        ++(node.is(core::Op::Other) ? size.operators[to_string(node.op_name())]
                                    : counts[static_cast<size_t>(node.op())]);
        size.nodes += node.is(core::Op::Constant) ? 0 : 1;
      }
    });
  }
  for (int op = 0; op < core::kOpCount; ++op) {
    if (counts[op] > 0) size.operators[std::string(name_of(static_cast<core::Op>(op)))] += counts[op];
  }
  return size;
}

}  // namespace

Model optimize(Model model, const OptimizeOptions& options, OptimizeReport* report) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Diagnostic> warnings;
  if (options.check) warnings = core::require_runnable(core::ModelAccess::read(model));
  const std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  OptimizeReport result;
  if (report) result.before = measure(*edited);
  for (Diagnostic& warning : core::run_optimizer(*edited, options, result)) warnings.push_back(std::move(warning));
  if (report) {
    result.after = measure(*edited);
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    *report = std::move(result);
  }
  return core::ModelAccess::wrap(edited, std::move(warnings));
}

std::vector<RuleInfo> rules() { return core::list_rules(); }

}  // namespace onnxc
