// onnxc rules
#include "cli/console.h"
#include "cli/opt_verify.h"
#include "cli/options.h"
#include "cli/python.h"
#include "onnxc/optimize.h"
#include "support/json.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::cli {
namespace {

std::string rules_as_json(const std::vector<RuleInfo>& listed) {
  core::Json list = core::Json::array();
  for (const RuleInfo& rule : listed) {
    list.push(core::Json::object().set("name", rule.name).set("summary", rule.summary).set("exact", rule.exact));
  }
  return list.to_text();
}

std::string rules_as_table(const std::vector<RuleInfo>& listed) {
  std::vector<Row> rows{{"rule", "with --exact", "what it does"}};
  for (const RuleInfo& rule : listed) rows.push_back({rule.name, rule.exact ? "on" : "off", rule.summary});
  return format_table(rows, "lll");
}

std::vector<RuleInfo> rules_in(const std::vector<std::string>& paths) {
  std::vector<RuleInfo> listed;
  for (const std::string& path : paths) {
    for (const UserRule& rule : load_rules(core::to_path(path))) listed.push_back({rule.name(), "From " + path, true});
  }
  return listed;
}

int verify_rules(const Arguments& arguments) {
  if (arguments.operands().empty()) throw UsageError("--verify needs a file of rules");
  return run_python("verifyrules", arguments.to_json());
}

int run_rules(const Arguments& arguments) {
  if (arguments.has("--verify")) return verify_rules(arguments);
  if (arguments.has("--rtol") || arguments.has("--atol")) throw UsageError("a tolerance needs --verify");
  const std::vector<RuleInfo> listed = arguments.operands().empty() ? rules() : rules_in(arguments.operands());
  print_out(arguments.has("--json") ? rules_as_json(listed) : rules_as_table(listed));
  return kSuccess;
}

}  // namespace

Command rules_command() {
  return {
      .name = "rules",
      .summary = "list the optimizer's rules, or list and verify your own",
      .operands = "[FILE...]",
      .flags = {{"--verify", "", "try each rule in the files on random inputs"}, kRtolFlag, kAtolFlag, kJsonFlag},
      .examples = {"onnxc rules", "onnxc rules --json", "onnxc rules --verify mine.onnxtxt"},
      .run = run_rules,
  };
}

}  // namespace onnxc::cli
