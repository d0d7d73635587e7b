#include "rewrite/user/apply.h"

#include <algorithm>
#include <set>

#include "ir/locate.h"
#include "rewrite/fixed_point.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/user/conditions.h"
#include "rewrite/user/replace.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Nothing proves that users' rules end, so they get a number of rewrites in proportion to the model.
class LoopGuard {
 public:
  explicit LoopGuard(const Model& model) : model_(model), fuel_(2'000 + 20 * int64_t{model.node_id_limit()}) {}

  void count(const std::string& rule) {
    fired_.push_back(&rule);
    if (std::ssize(fired_) <= fuel_) return;
    // Rules that did their work and stopped are not among the latter half.
    std::set<std::string> names;
    for (size_t i = fired_.size() / 2; i < fired_.size(); ++i) names.insert(quote(*fired_[i]));
    throw Error(diagnose(
        model_, names.size() == 1 ? cat("the rule ", join(names), " loops: it keeps matching its own result")
                                  : cat("the rules ", join(names), " loop: they keep matching each other's results")));
  }

 private:
  const Model& model_;
  int64_t fuel_;
  std::vector<const std::string*> fired_;
};

// Why `rule` must not be applied at `binding`, or "".
std::string objection(const UserRule& rule, const Binding& binding, const Facts& facts) {
  const Pattern& pattern = UserRuleAccess::pattern(rule);
  const auto& conditions = UserRuleAccess::conditions(rule);
  std::string obstacle = obstacle_to(pattern, binding, facts);
  if (!obstacle.empty() || conditions.empty()) return obstacle;
  const Match match = describe_binding(pattern, binding, facts);
  const bool holds = std::ranges::all_of(conditions, [&](const auto& test) { return test(match); });
  return holds ? "" : "its condition does not hold";
}

Rule to_rule(const UserRule& rule, LoopGuard& guard) {
  const Pattern& pattern = UserRuleAccess::pattern(rule);
  const auto apply = [&rule, &pattern, &guard](Rewriter& rw, Node& root) {
    std::string reason;
    const std::optional<Binding> binding = find_binding(pattern, root, [&](const Binding& offered) {
      std::string obstacle = objection(rule, offered, rw.facts());
      const bool accepted = obstacle.empty();
      if (reason.empty()) reason = std::move(obstacle);
      return accepted;
    });
    if (!binding) return !reason.empty() && rw.decline(reason);
    guard.count(pattern.name());
    replace_binding(rw, pattern, *binding);
    return true;
  };
  return {.name = pattern.name(), .exactness = Exactness::unchecked, .roots = {pattern.root().op()}, .apply = apply};
}

}  // namespace

bool apply_user_rules(FactCache& facts, Journal& journal) {
  std::vector<DeclinedRewrite> reasons = journal.declined_so_far();
  LoopGuard guard(facts.model());
  Rules rules;
  for (const UserRule& rule : journal.options().rules) rules.push_back(to_rule(rule, guard));
  const size_t own = rules.size();
  bool changed = rewrite(facts, Stage::finish, journal, rules);

  // These only delete, and so bring out patterns without hiding any.
  for (const auto subject : {rules_for_folding, rules_for_duplicates, rules_for_no_ops}) {
    for (Rule& rule : subject()) rules.push_back(std::move(rule));
  }
  changed |= rewrite(facts, Stage::finish, journal, rules);

  // Each sweep forgets the reasons that were given before it.
  for (const DeclinedRewrite& miss : journal.declined_so_far()) {
    if (std::ranges::count(std::span(rules).first(own), miss.rule, &Rule::name) > 0) reasons.push_back(miss);
  }
  journal.restore_declined(std::move(reasons));
  return changed;
}

}  // namespace onnxc::core
