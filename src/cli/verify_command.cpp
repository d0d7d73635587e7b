// onnxc verify, which Python runs.
#include "cli/options.h"
#include "cli/running_flags.h"

namespace onnxc::cli {

Command verify_command() {
  return {
      .name = "verify",
      .summary = "check that a model, or the manifest of a partition, gives the results of the original",
      .operands = "ORIGINAL OTHER",
      .flags =
          {
              {"--data", "FILE.npz", "inputs by name, instead of generated ones (repeatable)", FlagType::texts},
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--assume-nonempty", "", "generate no input with a dimension of 0"},
              {"--exact", "", "compare bit for bit"},
              {"--rtol", "X", "the relative tolerance (default: by type)", FlagType::number},
              {"--atol", "X", "the absolute tolerance (default: rtol times the largest magnitude)", FlagType::number},
              kTimeoutFlag,
              kJsonFlag,
          },
      .examples = {"onnxc verify model.onnx small.onnx",
                   "onnxc verify model.onnx small.onnx --data sample.npz --exact"},
  };
}

}  // namespace onnxc::cli
