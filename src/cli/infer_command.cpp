// onnxc infer
#include "cli/options.h"
#include "onnxc/infer.h"

namespace onnxc::cli {
namespace {

int run_infer(const Arguments& arguments) {
  const Output output(arguments);
  const InferOptions options{.sizes = input_sizes(arguments),
                             .assume_nonempty = arguments.has("--assume-nonempty"),
                             .check = !arguments.has("--no-check"),
                             .assume_names = arguments.has("--assume-names")};
  output.write(infer(read_model(arguments.operand(0)), options));
  return kSuccess;
}

}  // namespace

Command infer_command() {
  return {
      .name = "infer",
      .summary = "record the type and shape of every value",
      .operands = "IN",
      .flags =
          {
              kOutputFlag,
              kInputFlag,
              kDimFlag,
              kAssumeNonemptyFlag,
              {"--assume-names", "", "promise that dimensions of inputs with one name have one size"},
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
          },
      .examples =
          {
              "onnxc infer model.onnx -o shaped.onnx",
              "onnxc infer model.onnx -o fixed.onnxtxt --dim batch=1",
          },
      .run = run_infer,
  };
}

}  // namespace onnxc::cli
