// onnxc inline
#include "cli/options.h"
#include "onnxc/convert.h"

namespace onnxc::cli {
namespace {

int run_inline(const Arguments& arguments) {
  arguments.forbid_together("--only", "--except");
  const Output output(arguments);
  InlineOptions options{.except = arguments.list("--except"), .check = !arguments.has("--no-check")};
  if (arguments.has("--only")) options.only = arguments.list("--only");
  const ConvertOptions expansion{
      .check = false, .expand = arguments.list("--expand"), .assume_nonempty = arguments.has("--assume-nonempty")};
  output.write(convert(inline_functions(read_model(arguments.operand(0)), options), expansion));
  return kSuccess;
}

}  // namespace

Command inline_command() {
  return {
      .name = "inline",
      .summary = "replace calls of functions by their bodies",
      .operands = "IN",
      .flags =
          {
              kOutputFlag,
              {"--only", "DOMAIN.NAME,...", "inline only these functions"},
              {"--except", "DOMAIN.NAME,...", "inline all functions but these"},
              kExpandFlag,
              kAssumeNonemptyFlag,
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc inline model.onnx -o flat.onnx",
              "onnxc inline model.onnx -o flat.onnx --except local.attention",
              "onnxc inline model.onnx -o flat.onnx --expand LayerNormalization,Gelu",
          },
      .run = run_inline,
  };
}

}  // namespace onnxc::cli
