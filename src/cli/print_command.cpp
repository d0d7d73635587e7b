// onnxc print
#include "cli/console.h"
#include "cli/options.h"
#include "format/data_readers.h"
#include "onnxc/script.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// "a/model.onnx" gives "a/model.weights.onnx".
std::string weights_path_for(const std::string& path) {
  return core::from_path(core::to_path(path).replace_extension(".weights.onnx"));
}

// The script finds weights that lie beside it by their name alone, so that the two can be moved together.
std::string script_source(const Arguments& arguments, const std::string& output) {
  const std::string& input = arguments.operand(0);
  const std::string named_after = output != "-" ? output : input != "-" ? core::file_name_of(input) : "model";
  const std::string weights = arguments.value("--weights").value_or(weights_path_for(named_after));
  if (core::same_file(weights, input) || weights == output)
    throw UsageError("the weights need a file of their own; name one with --weights");
  for (const std::string& data : core::data_files_of(input)) {
    if (core::same_file(weights, data)) throw UsageError("--weights names a data file of the model");
  }
  const bool is_beside = output != "-" && core::folder_of(weights) == core::folder_of(output);
  return to_script(read_model(input), core::to_path(weights),
                   is_beside ? core::file_name_of(weights) : core::absolute_path(weights));
}

int run_print(const Arguments& arguments) {
  arguments.forbid_together("--script", "--full");
  if (arguments.has("--weights") && !arguments.has("--script")) throw UsageError("--weights needs --script");
  const std::string output = arguments.value("--output").value_or("-");
  const std::string text =
      arguments.has("--script")
          ? script_source(arguments, output)
          : read_model(arguments.operand(0)).to_text({.elide_large_tensors = !arguments.has("--full")});
  if (output != "-" && !core::is_standard_output(output)) {
    core::write_whole_file(output, text);
  } else {
    print_out(core::is_terminal(stdout) ? core::without_terminal_codes(text) : text);
  }
  return kSuccess;
}

}  // namespace

Command print_command() {
  return {
      .name = "print",
      .summary = "show a model in ONNX's text syntax, or as a Python script",
      .operands = "IN",
      .flags = {{"--full", "", "print large tensors too, so that the text can be read back"},
                {"--script", "", "print a script that `onnxc script` compiles to an equivalent model"},
                {"--weights", "FILE", "the script's side file (default: NAME.weights.onnx, beside OUT or else here)"},
                output_flag("OUT", "write to this file instead of standard output")},
      .examples = {"onnxc print model.onnx", "onnxc opt model.onnx -o - | onnxc print -",
                   "onnxc print --script model.onnx -o model.py"},
      .run = run_print,
  };
}

}  // namespace onnxc::cli
