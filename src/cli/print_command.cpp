// onnxc print
#include "cli/console.h"
#include "cli/options.h"

namespace onnxc::cli {
namespace {

int run_print(const Arguments& arguments) {
  print_out(read_model(arguments.operand(0)).to_text({.elide_large_tensors = !arguments.has("--full")}));
  return kSuccess;
}

}  // namespace

Command print_command() {
  return {
      .name = "print",
      .summary = "show a model in ONNX's text syntax",
      .operands = "IN",
      .flags = {{"--full", "", "print large tensors too, so that the text can be read back"}},
      .examples = {"onnxc print model.onnx", "onnxc opt model.onnx -o - | onnxc print -"},
      .run = run_print,
  };
}

}  // namespace onnxc::cli
