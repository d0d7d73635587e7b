// onnxc run, which Python runs.
#include "cli/options.h"
#include "cli/running_flags.h"

namespace onnxc::cli {

Command run_command() {
  return {
      .name = "run",
      .summary = "run a model, or the manifest of a partition, and report outputs and latency",
      .operands = "IN",
      .flags =
          {
              kSamplesFlag,
              output_flag("FILE.npz", "save the outputs; for a folder of samples, in a folder"),
              kRuntimeFlag,
              {"--find-nan", "", "name the first node that makes a NaN or an infinity"},
              {"--all-values", "", "also report and save the inner values"},
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--repeat", "N", "how many runs to time (default: 10, or 1 for each of several samples)",
               FlagType::integer},
              {"--threads", "N", "for the runtime; 0 leaves the choice to it", FlagType::integer, "0"},
              kNoRuntimeOptimizationsFlag,
              kTimeoutFlag,
              kJsonFlag,
          },
      .examples = {"onnxc run model.onnx --dim batch=8", "onnxc run model.onnx --data in.npz -o out.npz",
                   "onnxc run model.onnx --data samples --find-nan", "onnxc run model.onnx --target openvino"},
  };
}

}  // namespace onnxc::cli
