// onnxc probe, which Python runs.
#include "cli/options.h"

namespace onnxc::cli {

Command probe_command() {
  return {
      .name = "probe",
      .summary = "measure what an installed runtime loads and gets right, and write a target file",
      .operands = "RUNTIME",
      .flags =
          {
              output_flag("FILE.json", "the file to write; - for a pipe", /*is_required=*/true),
              {"--only", "NAME,...", "try only these operators and faults, and inherit the rest", FlagType::list},
              kJsonFlag,
          },
      .examples = {"onnxc probe openvino -o openvino.json", "onnxc probe tract --only Loop,Resize -o tract.json"},
  };
}

}  // namespace onnxc::cli
