// onnxc convert
#include "cli/options.h"

namespace onnxc::cli {
namespace {

int run_convert(const Arguments& arguments) {
  const Output output(arguments);
  const Model model = read_model(arguments.operand(0));
  output.write(model);
  return kSuccess;
}

}  // namespace

Command convert_command() {
  return {
      .name = "convert",
      .summary = "write a model in another form",
      .operands = "IN",
      .flags =
          {
              kOutputFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc convert model.onnx -o model.onnxtxt",
              "onnxc convert model.onnx -o split.onnx --external-data",
          },
      .run = run_convert,
  };
}

}  // namespace onnxc::cli
