// onnxc rules
#include "cli/console.h"
#include "cli/options.h"
#include "onnxc/optimize.h"
#include "support/json.h"

namespace onnxc::cli {
namespace {

std::string rules_as_json() {
  core::Json list = core::Json::array();
  for (const RuleInfo& rule : rules()) {
    list.push(core::Json::object().set("name", rule.name).set("summary", rule.summary).set("exact", rule.exact));
  }
  return list.to_text();
}

std::string rules_as_table() {
  std::vector<Row> rows{{"rule", "with --exact", "what it does"}};
  for (const RuleInfo& rule : rules()) rows.push_back({rule.name, rule.exact ? "on" : "off", rule.summary});
  return format_table(rows, "lll");
}

int run_rules(const Arguments& arguments) {
  print_out(arguments.has("--json") ? rules_as_json() : rules_as_table());
  return kSuccess;
}

}  // namespace

Command rules_command() {
  return {
      .name = "rules",
      .summary = "list the optimizer's rules",
      .flags = {kJsonFlag},
      .examples = {"onnxc rules", "onnxc rules --json"},
      .run = run_rules,
  };
}

}  // namespace onnxc::cli
