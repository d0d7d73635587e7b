// onnxc script, which Python runs.
#include "cli/options.h"

namespace onnxc::cli {

Command script_command() {
  return {
      .name = "script",
      .summary = "run a Python file, and compile its @script() function to a model",
      .operands = "FILE.py[:NAME]",
      .flags = {kNewModelFlag, kExternalDataFlag},
      .examples = {"onnxc script model.py:main -o model.onnx",
                   "onnxc script model.py -o - | onnxc opt - -o small.onnx   # its only script function, or main"},
  };
}

}  // namespace onnxc::cli
