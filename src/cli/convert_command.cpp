// onnxc convert
#include "cli/options.h"
#include "onnxc/convert.h"

namespace onnxc::cli {
namespace {

int run_convert(const Arguments& arguments) {
  const Output output(arguments);
  arguments.forbid_together("--float16", "--bfloat16");
  ConvertOptions options{.check = !arguments.has("--no-check"),
                         .expand = arguments.list("--expand"),
                         .assume_nonempty = arguments.has("--assume-nonempty"),
                         .convert_io = arguments.has("--convert-io"),
                         .keep_float = arguments.list("--keep-float")};
  if (const std::optional<int64_t> opset = arguments.integer("--opset")) options.opset = static_cast<int>(*opset);
  if (arguments.has("--float16")) options.precision = Precision::float16;
  if (arguments.has("--bfloat16")) options.precision = Precision::bfloat16;
  output.write(convert(read_model(arguments.operand(0)), options));
  return kSuccess;
}

}  // namespace

Command convert_command() {
  return {
      .name = "convert",
      .summary = "write a model in another form, opset or precision",
      .operands = "IN",
      .flags =
          {
              kOutputFlag,
              {"--opset", "N", "move to this version of the standard opset"},
              kExpandFlag,
              kAssumeNonemptyFlag,
              {"--float16", "", "store weights and compute in float16, where that is safe"},
              {"--bfloat16", "", "the same with bfloat16"},
              {"--convert-io", "", "give float inputs and outputs that type too"},
              {"--keep-float", "OP|NODE,...", "leave these operators or nodes in float"},
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc convert model.onnx -o model.onnxtxt",
              "onnxc convert model.onnx -o split.onnx --external-data",
              "onnxc convert model.onnx -o old.onnx --opset 13",
              "onnxc convert model.onnx -o half.onnx --float16",
          },
      .run = run_convert,
  };
}

}  // namespace onnxc::cli
