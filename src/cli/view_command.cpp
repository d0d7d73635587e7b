// onnxc view, which Python runs.
#include "cli/options.h"

namespace onnxc::cli {

Command view_command() {
  return {
      .name = "view",
      .summary = "draw a model, or how a later form of it differs, as one HTML page",
      .operands = "IN [OTHER]",
      .flags = {output_flag("PAGE.html", "the file to write; - for a pipe", /*is_required=*/true)},
      .examples = {"onnxc view model.onnx -o page.html", "onnxc view model.onnx small.onnx -o changes.html"},
  };
}

}  // namespace onnxc::cli
