// Pattern: a user's rule as it was read and validated.
#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"
#include "onnxc/user_rules.h"

namespace onnxc::core {

struct Pattern {
  std::shared_ptr<Model> file;  // Owns the functions, and is never edited.
  const Function* sought;
  const Function* replacement;

  const std::string& name() const { return sought->name.name; }
  // Every other node of the pattern leads to it.
  const Node& root() const { return *sought->body->last_node(); }
};

struct UserRuleAccess {
  static UserRule wrap(Pattern pattern);
  static const Pattern& pattern(const UserRule& rule) { return *rule.pattern_; }
  static const std::vector<UserRule::Condition>& conditions(const UserRule& rule) { return rule.conditions_; }
};

// `path` is for diagnostics. Throws Error on a rule that is incomplete or could never be matched.
std::vector<UserRule> read_rules(std::string text, const std::string& path);

}  // namespace onnxc::core
