// Passes this program's path and opt's flags to Python, which calls back for each model that it wants to compare.
#include "cli/opt_verify.h"

#include "cli/options.h"
#include "cli/python.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

// Whether the flag has a say in which model opt makes. Python sets --max-rewrites itself.
bool concerns_the_optimizer(const Flag& flag) {
  for (const Flag& other : {kOutputFlag, kVerifyFlag, kVerifyInputFlag, kDataFlag, kRtolFlag, kAtolFlag, kJsonFlag}) {
    if (flag.name == other.name) return false;
  }
  return flag.name != "--explain" && flag.name != "--out-dir" && flag.name != "--max-rewrites";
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
  std::vector<std::string> words{program.empty() ? "onnxc" : program, "opt"};
  for (const Flag& flag : opt_command().flags) {
    if (!arguments.has(flag.name) || !concerns_the_optimizer(flag)) continue;
    if (flag.value.empty()) {
      words.emplace_back(flag.name);
      continue;
    }
    for (const std::string& value : arguments.values(flag.name)) words.push_back(core::cat(flag.name, "=", value));
  }
  core::Json flags = arguments.to_json();
  flags.set("optimizer_command", core::Json::array_of(words));
  const int status = run_python("bisect", flags, /*output_to_stderr=*/true);
  if (status == kWrongCall) throw UsageError("nothing was verified or written");
  return status == kSuccess;
}

}  // namespace onnxc::cli
