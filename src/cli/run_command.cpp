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
              {"--data", "FILE.npz", "inputs by name, instead of generated ones"},
              output_flag("FILE.npz", "save the outputs"),
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--repeat", "N", "how many runs to time", FlagType::integer, "10"},
              {"--threads", "N", "for the runtime; 0 leaves the choice to it", FlagType::integer, "0"},
              {"--no-runtime-optimizations", "", "run the graph as it is written"},
              kTimeoutFlag,
              kJsonFlag,
          },
      .examples = {"onnxc run model.onnx --dim batch=8", "onnxc run model.onnx --data in.npz -o out.npz"},
  };
}

}  // namespace onnxc::cli
