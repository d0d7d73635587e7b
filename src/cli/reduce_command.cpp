// onnxc reduce, which Python runs.
#include "cli/options.h"
#include "cli/running_flags.h"

namespace onnxc::cli {

Command reduce_command() {
  return {
      .name = "reduce",
      .summary = "shrink a model that is refused, wrong or crashing to the few nodes that fail in the same way",
      .operands = "IN",
      .flags =
          {
              output_flag("OUT", "the model to write, with its inputs beside it (default: NAME.reduced.onnx)"),
              runtime_flag("the one that fails: onnxruntime, openvino, opencv or tract"),
              {"--check", "COMMAND", "instead, a shell command that fails on {model}, whose inputs are in {inputs}"},
              {"--match", "REGEX", "a failure is the same if its message has this; '' takes any message"},
              kSamplesFlag,
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--rtol", "X", "the relative tolerance, beyond which a result is wrong", FlagType::number},
              {"--atol", "X", "the absolute tolerance", FlagType::number},
              {"--timeout", "SECONDS", "after which one attempt is taken to hang", FlagType::number, "60"},
              kJsonFlag,
          },
      .examples = {"onnxc reduce model.onnx --target opencv --data sample.npz -o bug.onnx",
                   "onnxc reduce model.onnx --check 'my-compiler {model}'"},
  };
}

}  // namespace onnxc::cli
