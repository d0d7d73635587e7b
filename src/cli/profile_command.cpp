// onnxc profile, which Python runs.
#include "cli/options.h"
#include "cli/running_flags.h"

namespace onnxc::cli {

Command profile_command() {
  return {
      .name = "profile",
      .summary = "measure where a model's time goes, or compare two models' times",
      .operands = "IN [OTHER]",
      .flags =
          {
              kSamplesFlag,
              kRuntimeFlag,
              {"--top", "N", "how many nodes to list; 0 lists all", FlagType::integer, "15"},
              {"--view", "PAGE.html", "draw the model, or OTHER, coloured by time"},
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--repeat", "N", "how many times to run each sample", FlagType::integer, "5"},
              {"--threads", "N", "for the runtime; 0 leaves the choice to it", FlagType::integer, "1"},
              kNoRuntimeOptimizationsFlag,
              kTimeoutFlag,
              kJsonFlag,
          },
      .examples = {"onnxc profile model.onnx --data samples", "onnxc profile model.onnx small.onnx --dim batch=8",
                   "onnxc profile model.onnx --target openvino --view time.html"},
  };
}

}  // namespace onnxc::cli
