// onnxc extract
#include "cli/options.h"
#include "onnxc/extract.h"

namespace onnxc::cli {
namespace {

int run_extract(const Arguments& arguments) {
  const Output output(arguments);
  arguments.forbid_together("--outputs", "--before");
  const ExtractOptions options{arguments.list("--inputs"), arguments.list("--outputs"), arguments.list("--before"),
                               arguments.value("--body").value_or("")};
  if (options.inputs.empty() && options.outputs.empty() && options.before.empty() && options.body.empty()) {
    throw UsageError("say where to cut: with --inputs, --outputs, --before or --body");
  }
  output.write(extract(read_model(arguments.operand(0)), options));
  return kSuccess;
}

}  // namespace

Command extract_command() {
  return {
      .name = "extract",
      .summary = "cut out the part between named values, or a body",
      .operands = "IN",
      .flags =
          {
              kNewModelFlag,
              {"--inputs", "VALUE,...", "the new inputs (default: the model's own, where needed)"},
              {"--outputs", "VALUE,...", "the new outputs (default: the model's own)"},
              {"--before", "OP,...", "stop short of these operators and of all that follows them"},
              {"--body", "NODE[:ATTRIBUTE]", "lift out a body of this Loop, Scan or If, at any depth"},
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc extract model.onnx -o head.onnx --inputs features --outputs logits",
              "onnxc extract detector.onnx -o backbone.onnx --before NonMaxSuppression",
              "onnxc extract decoder.onnx -o step.onnx --body Loop",
          },
      .run = run_extract,
  };
}

}  // namespace onnxc::cli
