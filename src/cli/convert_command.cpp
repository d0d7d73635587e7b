// onnxc convert
#include "cli/opt_verify.h"
#include "cli/options.h"
#include "cli/python.h"
#include "onnxc/convert.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// Python converts too, as it takes many attempts to find what must stay in float.
int convert_verified(const Arguments& arguments, const Output& output) {
  if (!arguments.has("--float16") && !arguments.has("--bfloat16"))
    throw UsageError("--verify needs --float16 or --bfloat16; after another conversion, use 'onnxc verify'");
  if (output.is_pipe()) throw UsageError("--verify cannot write to a pipe");
  return run_python("narrow", arguments.to_json());
}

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
  if (wants_verification(arguments)) return convert_verified(arguments, output);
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
              {"--opset", "N", "move to this version of the standard opset", FlagType::integer},
              kExpandFlag,
              kAssumeNonemptyFlag,
              {"--float16", "", "store weights and compute in float16, where that is safe"},
              {"--bfloat16", "", "the same with bfloat16"},
              {"--convert-io", "", "give float inputs and outputs that type too"},
              {"--keep-float", "OP|NODE,...", "leave these operators or nodes in float", FlagType::list},
              {"--verify", "", "compare with the input on ONNX Runtime, and keep in float what it takes to agree"},
              kVerifyInputFlag,
              kDataFlag,
              kRtolFlag,
              kAtolFlag,
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc convert model.onnx -o model.onnxtxt",
              "onnxc convert model.onnx -o split.onnx --external-data",
              "onnxc convert model.onnx -o old.onnx --opset 13",
              "onnxc convert model.onnx -o half.onnx --float16 --verify",
          },
      .run = run_convert,
  };
}

}  // namespace onnxc::cli
