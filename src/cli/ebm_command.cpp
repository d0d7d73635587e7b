// onnxc ebm
#include "cli/console.h"
#include "cli/options.h"
#include "onnxc/ebm.h"
#include "support/files.h"

namespace onnxc::cli {
namespace {

constexpr Flag kDtypeFlag{"--dtype", "FEATURE=TYPE",
                          "float, double, int, bool or str (repeatable; default double or str)"};
constexpr Flag kMatrixFlag{"--matrix", "NAME=TYPE", "take one input [N, features] instead of one for each feature"};

EbmOptions ebm_options(const Arguments& arguments) {
  arguments.forbid_together(kDtypeFlag.name, kMatrixFlag.name);
  EbmOptions options{.predict_proba = arguments.has("--predict-proba"),
                     .explain = arguments.has("--explain"),
                     .float64 = arguments.has("--float64"),
                     .tree_form = arguments.has("--tree-form"),
                     .opset = static_cast<int>(arguments.integer("--opset", 1).value_or(0))};
  for (const std::string& text : arguments.values(kDtypeFlag.name))
    options.dtypes.insert(split_named(text, '=', kDtypeFlag));
  if (const auto text = arguments.value(kMatrixFlag.name))
    std::tie(options.matrix_name, options.matrix_dtype) = split_named(*text, '=', kMatrixFlag);
  options.missing_text = arguments.value("--missing-text").value_or(options.missing_text);
  options.name = arguments.value("--name").value_or(options.name);
  return options;
}

int run_ebm(const Arguments& arguments) {
  const Output output(arguments);
  const EbmOptions options = ebm_options(arguments);
  const std::string& path = arguments.operand(0);
  const bool is_piped = path == "-";
  output.write(convert_ebm(is_piped ? read_standard_input() : core::read_whole_file(path), options,
                           is_piped ? "<stdin>" : path));
  return kSuccess;
}

}  // namespace

Command ebm_command() {
  return {
      .name = "ebm",
      .summary = "convert an Explainable Boosting Machine from interpret's JSON",
      .operands = "MODEL.json",
      .flags = {kNewModelFlag,
                kDtypeFlag,
                kMatrixFlag,
                {"--missing-text", "TEXT", "the string that stands for a missing value (default nan)"},
                {"--predict-proba", "", "also output a classifier's probabilities"},
                {"--explain", "", "also output the score of each term"},
                {"--float64", "", "do not round the outputs to float"},
                {"--tree-form", "", "write one TreeEnsemble: faster on a single row, slower on a batch"},
                {"--opset", "N", "the opset to write (default 16)"},
                {"--name", "NAME", "the graph's name (default ebm)"}},
      .examples = {"onnxc ebm model.json -o model.onnx --predict-proba --dtype age=int"},
      .run = run_ebm,
  };
}

}  // namespace onnxc::cli
