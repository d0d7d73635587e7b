// Repeats sweeps until one changes nothing. Each starts from fresh facts, as a second run of the optimizer would, which
// is what makes that run change nothing. The worklist does the local follow-up, so a few sweeps suffice at any size.
#include "rewrite/fixed_point.h"

#include "rewrite/failing_bodies.h"
#include "rewrite/rewriter.h"

namespace onnxc::core {
namespace {

RuleIndex index_rules(const Rules& rules, Stage stage, const Journal& journal) {
  RuleIndex index(kOpCount);
  for (const Rule& rule : rules) {
    const bool rounds_unasked = journal.options().exact && rule.exactness == Exactness::rounding;
    if (rule.stage > stage || rounds_unasked || !journal.is_enabled(rule.name)) continue;
    for (const Op op : rule.roots.list()) {
      std::vector<const Rule*>& listed = index[static_cast<size_t>(op)];
      if (listed.empty() || listed.back() != &rule) listed.push_back(&rule);
    }
  }
  return index;
}

// A no-op goes before its readers are visited, so it leaves nothing for another sweep.
int64_t far_reaching_rewrites(const Journal& journal) {
  return journal.rewrites() - journal.rewrites_by("remove-no-ops");
}

}  // namespace

bool rewrite(FactCache& facts, Stage stage, Journal& journal, const Rules& rules) {
  Model& model = facts.model();
  const auto will_resolve = [&](const Node& branching, const Facts& known) {
    return journal.is_enabled("inline-known-branches") &&
           !(journal.options().exact && computes_in_half(branching, known));
  };
  Sweep sweep{.rules = index_rules(rules, stage, journal),
              .rewrite_limit = journal.rewrites() + 100'000 + 200 * int64_t{model.node_id_limit()},
              .frozen = nodes_behind_failures(facts, will_resolve)};
  for (bool changed = false;; changed = true) {
    journal.forget_declined();
    const int64_t earlier = far_reaching_rewrites(journal);
    Facts& fresh = facts.restart();
    bool again = false;
    for (Graph* root : model.roots()) again |= Rewriter(*root, sweep, fresh, journal).sweep();
    if (!again) {
      facts.confirm();
      return changed;
    }
    // The last stage has these rules too, so before it a sweep that found little is not worth confirming.
    constexpr int64_t kNodesPerStraggler = 50;
    const bool found_little =
        (far_reaching_rewrites(journal) - earlier) * kNodesPerStraggler < model.graph().node_count();
    if (stage == Stage::simplify && found_little) return true;
    if (!sweep.frozen.empty()) sweep.frozen = nodes_behind_failures(facts, will_resolve);
    sweep.follows_edits = false;
  }
}

}  // namespace onnxc::core
