// onnxc opt
#include <chrono>
#include <map>

#include "cli/console.h"
#include "cli/input_guard.h"
#include "cli/onnxsim_flags.h"
#include "cli/opt_flags.h"
#include "cli/opt_report.h"
#include "cli/opt_tune.h"
#include "cli/opt_verify.h"
#include "cli/options.h"
#include "cli/reports.h"
#include "format/read.h"
#include "onnxc/optimize.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

using core::cat;
using core::quote;

constexpr Flag kOutDirFlag{"--out-dir", "DIR", "take many models, and write each to this folder under its own name"};

// `opt A B` is also what the shell makes of `opt *.onnx`. So B is replaced only if nothing is lost by that: it is A, it
// is empty, or it holds this very result.
void require_replaceable_operand(const Arguments& arguments, const Model& result) {
  const std::string& output = arguments.operand(1);
  if (output == "-" || core::is_stream(output) || file_bytes(output) == 0 ||
      core::same_file(output, arguments.operand(0)))
    return;
  bool is_same = false;
  try {
    const Model earlier = load(core::to_path(output));
    is_same =
        core::is_text_path(output) ? earlier.to_text() == result.to_text() : earlier.to_bytes() == result.to_bytes();
  } catch (const Error&) {
    is_same = false;  // It is no model, or too large to compare.
  }
  if (is_same) return;
  throw UsageError(cat(quote(output), " exists, and may be an input. To replace it, write '-o ", output,
                       "'; to optimize both models, add --out-dir DIR"));
}

// Writes nothing if --verify fails, which has then said why.
OptRun optimize_operand(const Arguments& given, OptimizeOptions options, const Output& output) {
  const bool verifies = wants_verification(given), tunes = wants_tuning(given);
  if (tunes) options.choices = tune_for(given, output);
  const Arguments arguments = tunes ? given.with_flag("--choices", options.choices) : given;
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  OptRun run{.times_passes = arguments.has("--time-passes")};
  run.bytes_before = file_bytes(arguments.operand(0));
  const Model model = optimize(read_model(arguments.operand(0), &run.bytes_before), options, &run.report);
  if (arguments.operands().size() == 2) require_replaceable_operand(arguments, model);
  const auto optimized = Clock::now();
  if (verifies) run.verification = verify_optimization(arguments, model, run.report.rewrites, output);
  const auto verified = Clock::now();
  if (!run.failed()) run.bytes_after = output.write(model);
  run.seconds = std::chrono::duration<double>((optimized - start) + (Clock::now() - verified)).count();
  return run;
}

// By input. All are checked before any is written.
std::map<std::string, Output> outputs_in_folder(const Arguments& arguments) {
  namespace fs = std::filesystem;
  const fs::path folder = core::to_path(arguments.required(kOutDirFlag.name));
  std::map<std::string, Output> outputs;
  std::map<std::string, std::string> input_by_name;
  for (const std::string& input : arguments.operands()) {
    if (input == "-") throw UsageError("--out-dir needs files, as a pipe has no name");
    const std::string name = core::file_name_of(input), output = core::from_path(folder / core::to_path(name));
    if (const auto [earlier, is_new] = input_by_name.try_emplace(name, input); !is_new) {
      throw UsageError(cat(quote(earlier->second), " and ", quote(input), " would both be written to ", quote(output)));
    }
    require_not_an_input(arguments.with_operand(input), output, /*may_replace_operand=*/false);
    outputs.try_emplace(input, arguments, output);
  }
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) throw Error(cat("cannot make the folder ", quote(core::from_path(folder)), ": ", failure.message()));
  return outputs;
}

int optimize_each(const Arguments& arguments) {
  arguments.forbid_together(kOutDirFlag.name, kOutputFlag.name);
  const OptimizeOptions options = optimize_options(arguments);
  wants_verification(arguments);
  wants_tuning(arguments);
  const std::map<std::string, Output> outputs = outputs_in_folder(arguments);
  return run_on_each(arguments, "optimized", [&](const std::string& input, core::Json* json) {
    const Output& output = outputs.at(input);
    const OptRun run = optimize_operand(arguments.with_operand(input), options, output);
    if (run.failed() && !json) return false;
    if (json) {
      add_members(json->set("output", output.path()), opt_json(run, options));
    } else if (options.explain || run.times_passes) {
      print_out(cat(printable(input), ":\n", opt_table(run, options), '\n'));
    } else {
      print_out(cat(printable(input), ": ", run.report.before.nodes, " -> ", run.report.after.nodes, " nodes, ",
                    core::format_bytes(run.bytes_before), " -> ", core::format_bytes(run.bytes_after), '\n'));
    }
    return !run.failed();
  });
}

Output opt_output(const Arguments& arguments) {
  const size_t count = arguments.operands().size();
  if (count == 1) return Output(arguments);
  if (count > 2)
    throw UsageError(cat("unexpected argument ", quote(arguments.operand(2)), "; many models need --out-dir DIR"));
  if (arguments.has("--output"))
    throw UsageError("the output is given twice: as OUT and with -o; many models need --out-dir DIR");
  return {arguments, arguments.operand(1)};
}

int run_opt(const Arguments& arguments) {
  if (arguments.has(kOutDirFlag.name)) return optimize_each(arguments);
  const Output output = opt_output(arguments);
  const OptimizeOptions options = optimize_options(arguments);
  const OptRun run = optimize_operand(arguments, options, output);
  if (arguments.has(kJsonFlag.name)) {
    output.report(opt_json(run, options).to_text());
  } else if (!run.failed()) {
    output.report(opt_table(run, options));
  }
  return run.failed() ? kFailure : kSuccess;
}

std::vector<Flag> opt_flags() {
  std::vector<Flag> flags = optimizer_flags();
  flags.insert(flags.begin(), {kOutputFlag, kOutDirFlag});
  flags.push_back({.name = "--list-passes", .help = "list the passes, and exit", .answer = pass_list});
  flags.push_back({"--time-passes", "", "report the time that each pass took"});
  flags.insert(flags.end(), {kTuneFlag, kTuneSecondsFlag, kTuneThreadsFlag, kVerifyFlag, kVerifyInputFlag, kDataFlag,
                             kRtolFlag, kAtolFlag, kExternalDataFlag, kEmbedFlag, kJsonFlag});
  return flags;
}

}  // namespace

Command opt_command() {
  return {
      .name = "opt",
      .summary = "make a model faster and smaller, with the same results",
      .operands = "IN [OUT|IN...]",
      .flags = opt_flags(),
      .examples =
          {
              "onnxc opt model.onnx -o small.onnx",
              "onnxc opt model.onnx -o small.onnx --verify --data sample.npz",
              "onnxc opt model.onnx -o fast.onnx --target onnxruntime --tune --data samples",
              "onnxc opt model.onnx -o fixed.onnx --input x:1,3,224,224",
              "onnxc opt model.onnx -o fused.onnx --dim batch=1 --opset 23 --explain",
              "onnxc opt models/*.onnx --out-dir small",
          },
      .run = run_opt,
      .translate = translate_onnxsim_flags,
  };
}

}  // namespace onnxc::cli
