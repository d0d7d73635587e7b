// onnxc opt
#include <chrono>

#include "cli/onnxsim_flags.h"
#include "cli/opt_report.h"
#include "cli/opt_verify.h"
#include "cli/options.h"
#include "onnxc/edit.h"
#include "onnxc/optimize.h"
#include "support/platform.h"

namespace onnxc::cli {
namespace {

constexpr Flag kLayoutFlag{"--layout", "NAME:LAYOUT", "make an input or output nchw, nhwc, or permuted as 0,3,1,2",
                           FlagType::texts};

OptimizeOptions optimize_options(const Arguments& arguments) {
  OptimizeOptions options;
  options.sizes = input_sizes(arguments);
  if (const auto opset = arguments.integer("--opset", 1)) options.opset = static_cast<int>(*opset);
  if (const auto target = arguments.value(kTargetFlag.name)) options.target = *target;
  options.exact = arguments.has("--exact");
  options.assume_nonempty = arguments.has("--assume-nonempty");
  options.keep_functions = arguments.has("--keep-functions");
  options.check = !arguments.has("--no-check");
  options.explain = arguments.has("--explain");
  options.skip = arguments.list("--skip");
  options.only = arguments.list("--only");
  options.prefer = arguments.list("--prefer");
  options.choices = arguments.value("--choices").value_or("");
  options.passes = arguments.list("--passes");
  options.print_after = arguments.list("--print-after");
  options.verify_each = arguments.has("--verify-each");
  options.keep = arguments.list("--keep");
  for (const std::string& path : arguments.values("--rules")) {
    for (UserRule& rule : load_rules(core::to_path(path))) options.rules.push_back(std::move(rule));
  }
  for (const std::string& text : arguments.values("--layout")) {
    if (!options.layouts.insert(split_named(text, ':', kLayoutFlag)).second) {
      throw UsageError("--layout names one value twice");
    }
  }
  options.max_rewrites = arguments.integer("--max-rewrites", 0, INT64_MAX);
  return options;
}

Output opt_output(const Arguments& arguments) {
  if (arguments.operands().size() == 1) return Output(arguments);
  if (arguments.has("--output")) throw UsageError("the output is given twice: as OUT and with -o");
  return {arguments, arguments.operand(1)};
}

int run_opt(const Arguments& arguments) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const Output output = opt_output(arguments);
  const OptimizeOptions options = optimize_options(arguments);
  const bool verifies = wants_verification(arguments);
  OptRun run{.times_passes = arguments.has("--time-passes")};
  run.bytes_before = file_bytes(arguments.operand(0));
  Model model = read_model(arguments.operand(0), &run.bytes_before);
  if (arguments.has("--drop-outputs"))
    model = edit(std::move(model), {.drop_outputs = arguments.list("--drop-outputs")});
  model = optimize(std::move(model), options, &run.report);
  const auto optimized = Clock::now();
  if (verifies && !verify_optimization(arguments)) return kFailure;
  const auto verified = Clock::now();
  run.bytes_after = output.write(model);
  run.seconds = std::chrono::duration<double>((optimized - start) + (Clock::now() - verified)).count();
  output.report(arguments.has("--json") ? opt_json(run, options) : opt_table(run, options));
  return kSuccess;
}

}  // namespace

Command opt_command() {
  return {
      .name = "opt",
      .summary = "make a model smaller, with the same results",
      .operands = "IN [OUT]",
      .flags =
          {
              kOutputFlag,
              kInputFlag,
              kDimFlag,
              kTargetFlag,
              {"--opset", "N", "convert to this opset, and use the operators that it adds", FlagType::integer},
              {"--exact", "", "keep every result bit for bit"},
              kAssumeNonemptyFlag,
              {"--keep-functions", "", "optimize the bodies of functions instead of inlining them"},
              {"--keep", "VALUE,...", "values that must survive under their names", FlagType::list},
              {"--drop-outputs", "OUTPUT,...", "remove these outputs first", FlagType::list},
              kLayoutFlag,
              {"--rules", "FILE", "also apply your own rules (repeatable)", FlagType::texts},
              {"--skip", "RULE,...", "do not apply these rules (see 'onnxc rules')", FlagType::list},
              {"--only", "RULE,...", "apply only these rules", FlagType::list},
              {"--prefer", "RULE,...", "apply these rules also where they may be slower", FlagType::list},
              {"--choices", "FILE", "apply the choices that --tune wrote, without measuring", FlagType::text},
              {"--max-rewrites", "N", "stop after N rewrites and name the last, to find one that does harm",
               FlagType::integer},
              {"--explain", "", "list the rules that fired, and why others declined"},
              {"--passes", "PASS,...", "run these passes instead of the default list", FlagType::list},
              {.name = "--list-passes", .help = "list the passes, and exit", .answer = pass_list},
              {"--print-after", "PASS,...", "print the model to standard error after these, or 'all'", FlagType::list},
              {"--verify-each", "", "check the graph's invariants after each pass"},
              {"--time-passes", "", "report the time that each pass took"},
              kVerifyFlag,
              kVerifyInputFlag,
              kDataFlag,
              kRtolFlag,
              kAtolFlag,
              kNoCheckFlag,
              kExternalDataFlag,
              kEmbedFlag,
              kJsonFlag,
          },
      .examples =
          {
              "onnxc opt model.onnx -o small.onnx",
              "onnxc opt model.onnx -o small.onnx --verify --data sample.npz",
              "onnxc opt model.onnx -o fixed.onnx --input x:1,3,224,224",
              "onnxc opt model.onnx -o fused.onnx --dim batch=1 --opset 23 --explain",
          },
      .run = run_opt,
      .translate = translate_onnxsim_flags,
  };
}

}  // namespace onnxc::cli
