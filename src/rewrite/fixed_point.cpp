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
    const bool rounds_unasked = journal.options().exact && rule.exactness != Exactness::bitwise;
    if (rule.stage > stage || rounds_unasked || !journal.is_enabled(rule.name)) continue;
    for (int op = 0; op < kOpCount; ++op) {
      if (rule.roots.contains(static_cast<Op>(op))) index[op].push_back(&rule);
    }
  }
  return index;
}

}  // namespace

bool rewrite(Model& model, Stage stage, const FactOptions& options, Journal& journal) {
  return rewrite_with(all_rules(), model, stage, options, journal);
}

bool rewrite_with(const Rules& chosen, Model& model, Stage stage, const FactOptions& options, Journal& journal) {
  const RuleIndex rules = index_rules(chosen, stage, journal);
  const int64_t rewrite_limit = journal.rewrites() + 100'000 + 200 * int64_t{model.node_id_limit()};
  bool changed = false;
  std::vector<bool> frozen = nodes_behind_failures(model, options);
  for (bool again = true; again; changed |= again) {
    if (changed && !frozen.empty()) frozen = nodes_behind_failures(model, options);
    journal.forget_declined();
    Facts facts(model, options);
    const int64_t earlier = journal.rewrites();
    again = false;
    for (Graph* root : model.roots()) again |= Rewriter(*root, rules, facts, journal, rewrite_limit).sweep(frozen);
    // The last stage has these rules too, so before it a sweep that found little is not worth confirming.
    constexpr int64_t kNodesPerStraggler = 50;
    const bool found_little = (journal.rewrites() - earlier) * kNodesPerStraggler < model.graph().node_count();
    if (stage == Stage::simplify && found_little) return changed || again;
  }
  return changed;
}

}  // namespace onnxc::core
