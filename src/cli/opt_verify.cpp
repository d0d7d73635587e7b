// Passes this program's path and opt's flags to Python, which calls back for each model that it wants to compare.
#include "cli/opt_verify.h"

#include "cli/options.h"
#include "cli/python.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

bool only_concerns_the_report(const Flag& flag) {
  return flag.name == kOutputFlag.name || flag.name == kVerifyFlag.name || flag.name == kJsonFlag.name ||
         flag.name == "--explain";
}

}  // namespace

bool wants_verification(const Arguments& arguments) {
  if (arguments.has(kVerifyFlag.name)) {
    if (arguments.operand(0) == "-") throw UsageError("--verify reads the input several times, so it cannot be a pipe");
    return true;
  }
  for (const Flag& flag : {kVerifyInputFlag, kDataFlag, kRtolFlag, kAtolFlag}) {
    if (arguments.has(flag.name)) throw UsageError(core::cat(flag.name, " needs --verify"));
  }
  return false;
}

bool verify_optimization(const Arguments& arguments) {
  const std::string program = core::from_path(core::executable_path());
  std::vector<std::string> words{"bisect", program.empty() ? "onnxc" : program, arguments.operand(0)};
  for (const Flag& flag : opt_command().flags) {
    if (!arguments.has(flag.name) || only_concerns_the_report(flag)) continue;
    if (flag.value.empty()) {
      words.emplace_back(flag.name);
      continue;
    }
    for (const std::string& value : arguments.values(flag.name)) words.push_back(core::cat(flag.name, "=", value));
  }
  const int status = run_python(words, /*output_to_stderr=*/true);
  if (status == kWrongCall) throw UsageError("nothing was verified or written");
  return status == kSuccess;
}

}  // namespace onnxc::cli
