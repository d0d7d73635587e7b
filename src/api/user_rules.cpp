// Reading users' rules, and adding conditions to them.
#include "onnxc/user_rules.h"

#include "onnxc/error.h"
#include "rewrite/user/pattern.h"
#include "support/files.h"

namespace onnxc {

const std::string& UserRule::name() const { return pattern_->name(); }

UserRule UserRule::when(Condition condition) const {
  if (!condition) throw UsageError("a rule's condition cannot be empty");
  UserRule rule = *this;
  rule.conditions_.push_back(std::move(condition));
  return rule;
}

std::vector<UserRule> load_rules(const std::filesystem::path& path) {
  return core::read_rules(core::read_whole_file(core::from_path(path)), core::from_path(path));
}

std::vector<UserRule> parse_rules(std::string text) { return core::read_rules(std::move(text), {}); }

}  // namespace onnxc
