// onnxc quantize, which Python runs.
#include "cli/options.h"

namespace onnxc::cli {

Command quantize_command() {
  return {
      .name = "quantize",
      .summary = "make a model faster or smaller with 8-bit or 4-bit numbers, within an accuracy budget",
      .operands = "IN",
      .flags =
          {
              output_flag("OUT", "the file to write", true),
              {"--data", "SAMPLES", "a folder of .npz inputs to calibrate and judge on (repeatable)", FlagType::texts},
              {"--agree", "SHARE", "the least agreement with the original's outputs (default: 0.99)", FlagType::number},
              {kTargetFlag.name, kTargetFlag.value, kTargetFlag.help},
              {"--goal", "GOAL", "latency (the default) or size"},
              {"--measure", "NAME",
               "cosine, top-class, mask, spectrum, equal or FILE.py:FUNCTION; by default, what fits"},
              {"--schemes", "NAME,...", "use only these of static, dynamic, float16, int8 and int4", FlagType::list},
              {"--seconds", "SECONDS", "about how long to search", FlagType::number, "220"},
              {"--save-plan", "PLAN.json", "write the decisions, to be edited or replayed"},
              {"--plan", "PLAN.json", "replay a plan, and measure nothing"},
              {"--save-view", "FILE.html", "draw the model with each layer's share of the error"},
              kExternalDataFlag,
              kJsonFlag,
          },
      .examples = {"onnxc quantize model.onnx -o fast.onnx --data samples --target onnxruntime",
                   "onnxc quantize model.onnx -o small.onnx --data samples --goal size --agree 0.995"},
  };
}

}  // namespace onnxc::cli
