#include "cli/opt_tune.h"

#include "cli/input_guard.h"
#include "cli/opt_verify.h"
#include "cli/python.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc::cli {

bool wants_tuning(const Arguments& arguments) {
  if (!arguments.has(kTuneFlag.name)) {
    for (const Flag& flag : {kTuneSecondsFlag, kTuneThreadsFlag}) {
      if (arguments.has(flag.name)) throw UsageError(core::cat(flag.name, " needs --tune"));
    }
    return false;
  }
  arguments.forbid_together(kTuneFlag.name, "--choices");
  arguments.forbid_together(kTuneFlag.name, "--max-rewrites");
  if (!arguments.has(kDataFlag.name))
    throw UsageError("--tune needs --data: inputs of typical sizes, as an .npz file or a folder of them");
  if (arguments.operand(0) == "-") throw UsageError("--tune reads the input several times, so it cannot be a pipe");
  return true;
}

std::string tune_for(const Arguments& arguments, const Output& output) {
  if (output.is_pipe() || core::is_stream(output.path()))
    throw UsageError("--tune writes its choices beside the output, so that must be a file");
  std::string path = core::from_path(core::to_path(output.path()).replace_extension(".choices.json"));
  require_not_an_input(arguments, path, /*may_replace_operand=*/false);
  core::Json flags = arguments.to_json();
  flags.set("optimizer_command", core::Json::array_of(optimizer_command(arguments))).set("choices_to_write", path);
  const int status = run_python("tune", flags, /*output_to_stderr=*/true);
  if (status == kWrongCall) throw UsageError("nothing was tuned or written");
  if (status != kSuccess) throw Error("nothing was tuned or written");
  return path;
}

}  // namespace onnxc::cli
