// Pipeline: a list of passes, and the runner that times, verifies and prints them.
#pragma once

#include <span>

#include "pass/pass.h"

namespace onnxc::core {

// One pass, or else a list that runs again for as long as its last step changes the model.
struct PipelineStep {
  PipelineStep(Pass single) : pass(std::move(single)) {}
  explicit PipelineStep(std::vector<PipelineStep> steps) : repeated(std::move(steps)) {}

  Pass pass;
  std::vector<PipelineStep> repeated;
};
using Pipeline = std::vector<PipelineStep>;

// Reads "inline,repeat(simplify,choose-layouts)". Throws UsageError for a name that is not in `known`.
Pipeline parse_pipeline(std::string_view text, std::span<const Pass> known);

// Obeys the options print_after and verify_each. Returns the time of each pass, in the order in which they first ran.
std::vector<PassTime> run_pipeline(const Pipeline& pipeline, PassContext& cx);

}  // namespace onnxc::core
