// onnxc convert
#include "cli/opt_verify.h"
#include "cli/options.h"
#include "cli/python.h"
#include "onnxc/convert.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

constexpr Flag kNoVerifyFlag{"--no-verify", "", "do not measure the error of the new precision"};

// Whether the model has to be run, which Python does.
bool measures_precision(const Arguments& arguments, const ConvertOptions& options) {
  const bool narrows = options.precision != Precision::unchanged;
  for (const std::string_view flag : {"--verify", "--verify-input", "--data", "--rtol", "--atol"}) {
    arguments.forbid_together(flag, kNoVerifyFlag.name);
    if (arguments.has(flag) && !narrows)
      throw UsageError(core::cat(flag, " needs --float16 or --bfloat16; after another conversion, use 'onnxc verify'"));
  }
  return narrows && !arguments.has(kNoVerifyFlag.name);
}

int run_convert(const Arguments& arguments) {
  const Output output(arguments);
  arguments.forbid_together("--float16", "--bfloat16");
  if (output.is_pipe() && arguments.has(kJsonFlag.name))
    throw UsageError("--json and -o - would share standard output");
  ConvertOptions options{.check = !arguments.has("--no-check"),
                         .expand = arguments.list("--expand"),
                         .assume_nonempty = arguments.has("--assume-nonempty"),
                         .convert_io = arguments.has("--convert-io"),
                         .keep_float = arguments.list("--keep-float")};
  if (const std::optional<int64_t> opset = arguments.integer("--opset")) options.opset = static_cast<int>(*opset);
  if (const auto target = arguments.value(kTargetFlag.name)) options.target = *target;
  if (arguments.has("--float16")) options.precision = Precision::float16;
  if (arguments.has("--bfloat16")) options.precision = Precision::bfloat16;
  if (measures_precision(arguments, options)) return run_python("narrow", arguments.to_json());
  const Model result = convert(read_model(arguments.operand(0)), options);
  output.write(result);
  if (arguments.has(kJsonFlag.name)) {
    core::Json warnings = core::Json::array();
    for (const Diagnostic& warning : result.warnings()) warnings.push(warning.to_string());
    output.report(core::Json::object().set("ok", true).set("warnings", std::move(warnings)).to_text());
  }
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
              kTargetFlag,
              {"--float16", "", "store weights and compute in float16, where that is safe"},
              {"--bfloat16", "", "the same with bfloat16"},
              {"--convert-io", "", "give float inputs and outputs that type too"},
              {"--keep-float", "OP|NODE,...", "leave these operators or nodes in float", FlagType::list},
              {"--verify", "", "measure the error, and keep in float what it takes (the default)"},
              kNoVerifyFlag,
              kVerifyInputFlag,
              kDataFlag,
              kRtolFlag,
              kAtolFlag,
              kJsonFlag,
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc convert model.onnx -o model.onnxtxt",
              "onnxc convert model.onnx -o split.onnx --external-data",
              "onnxc convert model.onnx -o old.onnx --opset 13",
              "onnxc convert model.onnx -o half.onnx --float16 --data samples.npz",
          },
      .run = run_convert,
  };
}

}  // namespace onnxc::cli
