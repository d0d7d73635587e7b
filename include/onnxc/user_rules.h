// Users' own rewrite rules, for OptimizeOptions::rules. Each is a pair of ONNX functions: a pattern and its
// replacement.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace onnxc {

namespace core {
struct Pattern;
struct UserRuleAccess;
}  // namespace core

// What is proved about the value that a name in the pattern stands for.
struct MatchedValue {
  std::string name;          // In the model.
  std::string element_type;  // As in the text syntax, such as "float"; empty if it is unknown or not a tensor.
  std::optional<std::vector<std::optional<int64_t>>> shape;  // Absent if the rank is unknown.
  // Set only for a constant that holds numbers. Reads its elements, in row-major order.
  std::function<std::vector<double>()> read_constant;
};

// A tensor is given as its elements.
using MatchedAttribute =
    std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;

// A place where a pattern was found, by the pattern's own names. What the model omits has no entry.
struct Match {
  std::map<std::string, MatchedValue> values;
  std::map<std::string, MatchedAttribute> attributes;
};

class UserRule {
 public:
  using Condition = std::function<bool(const Match&)>;

  const std::string& name() const;
  // The same rule, applied only where `condition` holds too. What it throws passes through optimize().
  UserRule when(Condition condition) const;

 private:
  friend struct core::UserRuleAccess;
  UserRule() = default;
  std::shared_ptr<const core::Pattern> pattern_;
  std::vector<Condition> conditions_;
};

// Read functions in the text syntax. One in the domain "pattern" and one of the same name in the domain "replacement"
// make a rule. The rules come in the order of their patterns.
std::vector<UserRule> load_rules(const std::filesystem::path& path);
std::vector<UserRule> parse_rules(std::string text);

}  // namespace onnxc
