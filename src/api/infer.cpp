// The public infer().
#include "onnxc/infer.h"

#include "api/model_access.h"
#include "check/check.h"
#include "passes/annotate.h"
#include "passes/bind_sizes.h"

namespace onnxc {

Model infer(Model model, const InferOptions& options) {
  std::shared_ptr<core::Model> edited = core::ModelAccess::take(std::move(model));
  core::bind_sizes(*edited, options.sizes);
  std::vector<Diagnostic> warnings;
  if (options.check) warnings = core::require_runnable(*edited);
  core::name_input_dims(*edited);
  core::Facts facts(*edited, {.assume_nonempty = options.assume_nonempty, .assume_names = options.assume_names});
  facts.infer_model();
  for (size_t i = 0; !options.check && i < facts.contradictions().size(); ++i) {
    warnings.push_back(facts.contradictions()[i].diagnostic);
    warnings.back().severity = Severity::warning;
  }
  core::annotate_shapes(*edited, facts);
  return core::ModelAccess::wrap(std::move(edited), std::move(warnings));
}

}  // namespace onnxc
