// onnxc verify, which Python runs.
#include "cli/options.h"
#include "cli/running_flags.h"

namespace onnxc::cli {

Command verify_command() {
  return {
      .name = "verify",
      .summary = "check that a model, or the manifest of a partition, gives the results of the original",
      .operands = "ORIGINAL [OTHER]",
      .flags =
          {
              {kSamplesFlag.name, kSamplesFlag.value, kSamplesFlag.help, FlagType::texts},
              {"--expect", "FILE|FOLDER", "compare one model with these saved outputs"},
              runtime_flag("run OTHER, or the one model, on onnxruntime, openvino, opencv or tract"),
              {"--map", "OLD=NEW,...", "OTHER's name for an input or output of ORIGINAL", FlagType::list},
              {"--outputs", "OUTPUT,...", "compare only these", FlagType::list},
              {"--layers", "", "list the error at each inner value that has a match"},
              {"--view", "PAGE.html", "draw ORIGINAL, coloured by those errors"},
              kGeneratedShapeFlag,
              kGeneratedDimFlag,
              kSeedFlag,
              {"--assume-nonempty", "", "generate no input with a dimension of 0"},
              {"--exact", "", "compare bit for bit"},
              {"--rtol", "X", "the relative tolerance (default: by type)", FlagType::number},
              {"--atol", "X", "the absolute tolerance (default: rtol times the usual magnitude)", FlagType::number},
              {"--measure", "MEASURE", "score instead: cosine, top-class, mask, spectrum, equal or FILE.py:FUNCTION"},
              {"--agree", "X", "the mean score needed (default: 0.99); alone, it picks a measure", FlagType::number},
              kTimeoutFlag,
              kJsonFlag,
          },
      .examples = {"onnxc verify model.onnx small.onnx", "onnxc verify model.onnx small.onnx --data samples --layers",
                   "onnxc verify model.onnx int8.onnx --data samples --agree 0.99",
                   "onnxc verify reference.py:predict model.onnx",
                   "onnxc verify model.onnx --data samples --expect golden", "onnxc verify model.onnx --target opencv"},
  };
}

}  // namespace onnxc::cli
