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

// A sweep follows up its own rewrites, so another is needed only where one of them freed an earlier value.
constexpr int kMaxUserSweeps = 32;

// Those that only delete, and so bring out patterns without hiding any.
const Rules& tidying_rules() {
  static const Rules kRules = [] {
    Rules rules;
    for (const auto subject : {rules_for_folding, rules_for_duplicates, rules_for_no_ops}) {
      for (Rule& rule : subject()) rules.push_back(std::move(rule));
    }
    return rules;
  }();
  return kRules;
}

class UserRulePass {
 public:
  UserRulePass(Model& model, Journal& journal)
      : model_(model), journal_(journal), fuel_(2'000 + 20 * int64_t{model.node_id_limit()}) {}

  // Returns whether anything changed.
  bool settle(const FactOptions& options) {
    const size_t earlier = fired_.size();
    for (int sweep = 0; sweep < kMaxUserSweeps; ++sweep) {
      const size_t before = fired_.size();
      declined_.clear();
      Facts facts(model_, options);
      for (Graph* root : model_.roots()) sweep_graph(*root, facts);
      if (fired_.size() == before) return before > earlier;
    }
    stop_loop();
  }

  [[noreturn]] void stop_loop() const {
    // Rules that did their work and stopped are not among the latter half.
    std::set<std::string> names;
    for (size_t i = fired_.size() / 2; i < fired_.size(); ++i) names.insert(quote(*fired_[i]));
    throw Error(diagnose(
        model_, names.size() == 1 ? cat("the rule ", join(names), " loops: it keeps matching its own result")
                                  : cat("the rules ", join(names), " loop: they keep matching each other's results")));
  }

  void report_declined() const {
    for (const Declined& miss : declined_) {
      if (!miss.root->is_erased()) journal_.declined(*miss.rule, *miss.root, miss.reason);
    }
  }

 private:
  struct Declined {
    const std::string* rule;
    const Node* root;
    std::string reason;
  };

  // After a rewrite it goes on from the new nodes, where any new match must end.
  void sweep_graph(Graph& graph, Facts& facts) {
    for (Node* node = graph.first_node(); node && !journal_.is_exhausted();) {
      const bool consistent = facts.infer(*node);
      for (Graph* body : node->subgraphs()) sweep_graph(*body, facts);
      node = consistent ? try_rules(*node, facts) : node->next();
    }
  }

  // Returns the node to visit next.
  Node* try_rules(Node& root, Facts& facts) {
    for (const UserRule& rule : journal_.options().rules) {
      const Pattern& pattern = UserRuleAccess::pattern(rule);
      if (pattern.root().op() != root.op() || !journal_.is_enabled(pattern.name())) continue;
      std::string reason;
      const std::optional<Binding> binding = find_binding(pattern, root, [&](const Binding& offered) {
        std::string obstacle = objection(rule, offered, facts);
        const bool accepted = obstacle.empty();
        if (reason.empty()) reason = std::move(obstacle);
        return accepted;
      });
      if (binding) {
        fired_.push_back(&pattern.name());
        if (std::ssize(fired_) > fuel_) stop_loop();
        journal_.fired(pattern.name(), root);
        return replace_binding(pattern, *binding, facts);
      }
      if (!reason.empty()) declined_.push_back({&pattern.name(), &root, std::move(reason)});
    }
    return root.next();
  }

  static std::string objection(const UserRule& rule, const Binding& binding, const Facts& facts) {
    const Pattern& pattern = UserRuleAccess::pattern(rule);
    const auto& conditions = UserRuleAccess::conditions(rule);
    std::string obstacle = obstacle_to(pattern, binding, facts);
    if (!obstacle.empty() || conditions.empty()) return obstacle;
    const Match match = describe_binding(pattern, binding, facts);
    const bool holds = std::all_of(conditions.begin(), conditions.end(), [&](const auto& test) { return test(match); });
    return holds ? "" : "its condition does not hold";
  }

  Model& model_;
  Journal& journal_;
  int64_t fuel_;
  std::vector<const std::string*> fired_;
  std::vector<Declined> declined_;
};

}  // namespace

void apply_user_rules(Model& model, const FactOptions& options, Journal& journal) {
  if (journal.options().rules.empty()) return;
  UserRulePass pass(model, journal);
  pass.settle(options);
  // Tidying would erase the reasons that the optimizer's other rules gave.
  const std::vector<DeclinedRewrite> reasons = journal.declined_so_far();
  FactCache facts(model, options);
  for (int round = 0; rewrite(facts, Stage::simplify, journal, tidying_rules()); ++round) {
    if (!pass.settle(options)) break;
    facts.note_edit();
    if (round == kMaxUserSweeps) pass.stop_loop();
  }
  journal.restore_declined(reasons);
  pass.report_declined();
}

}  // namespace onnxc::core
