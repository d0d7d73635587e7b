// Hands the result to Python, with the command line that makes it again for when a rewrite has to be blamed.
#include "cli/opt_verify.h"

#include <algorithm>

#include "cli/opt_flags.h"
#include "cli/opt_tune.h"
#include "cli/options.h"
#include "cli/python.h"
#include "cli/recode.h"
#include "cli/scratch_folder.h"
#include "support/files.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// Whether the flag has a say in which model opt makes. Python sets --max-rewrites itself.
bool concerns_the_optimizer(const Flag& flag) {
  const std::vector<Flag> flags = optimizer_flags();
  const bool is_option = std::ranges::find(flags, flag.name, &Flag::name) != flags.end();
  return is_option ? flag.name != "--explain" && flag.name != "--max-rewrites"
                   : flag.name == kExternalDataFlag.name || flag.name == kEmbedFlag.name;
}

}  // namespace

std::vector<std::string> optimizer_command(const Arguments& arguments) {
  const std::string program = core::from_path(core::executable_path());
  std::vector<std::string> words{program.empty() ? "onnxc" : program, "opt"};
  for (const Flag& flag : opt_command().flags) {
    if (!arguments.has(flag.name) || !concerns_the_optimizer(flag)) continue;
    if (flag.value.empty()) {
      words.emplace_back(flag.name);
      continue;
    }
    for (const std::string& value : arguments.values(flag.name)) words.push_back(core::cat(flag.name, "=", value));
  }
  return words;
}

bool wants_verification(const Arguments& arguments) {
  if (arguments.has(kVerifyFlag.name)) {
    if (arguments.operand(0) == "-") throw UsageError("--verify reads the input several times, so it cannot be a pipe");
    return true;
  }
  for (const Flag& flag : {kVerifyInputFlag, kDataFlag, kRtolFlag, kAtolFlag}) {
    const bool serves_tuning = flag.name != kVerifyInputFlag.name;
    if (arguments.has(flag.name) && !(serves_tuning && arguments.has(kTuneFlag.name)))
      throw UsageError(core::cat(flag.name, " needs --verify", serves_tuning ? " or --tune" : ""));
  }
  return false;
}

core::Json verify_optimization(const Arguments& arguments, const Model& result, int64_t rewrites,
                               const Output& output) {
  const ScratchFolder for_result, for_python;
  // A model holds the name of its data file, so only the same name gives the same bytes.
  const bool keeps_name = !output.is_pipe() && !needs_onnx(output.path());
  const std::string staged = for_result.file(keeps_name ? core::file_name_of(output.path()) : "model.onnx");
  result.save(core::to_path(staged), keeps_name ? output.save_options() : SaveOptions{DataPlacement::embedded});

  const std::string verdict_file = for_python.file("verdict.json");
  core::Json flags = arguments.to_json();
  flags.set("result", staged).set("rewrites", rewrites).set("verdict_file", verdict_file);
  flags.set("optimizer_command", core::Json::array_of(optimizer_command(arguments)));
  const int status = run_python("optverify", flags, /*output_to_stderr=*/true);
  if (status == kWrongCall) throw UsageError("nothing was verified or written");
  if (status != kSuccess) throw Error("nothing was verified or written");
  return core::parse_json(core::read_whole_file(verdict_file), verdict_file);
}

}  // namespace onnxc::cli
