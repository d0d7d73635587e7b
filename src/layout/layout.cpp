#include "layout/layout.h"

#include <algorithm>

#include "ir/walk.h"
#include "layout/apply.h"
#include "layout/solver.h"
#include "ops/schema.h"
#include "rewrite/failing_bodies.h"

namespace onnxc::core {

bool choose_layouts(FactCache& cache, Journal& journal) {
  if (!journal.is_enabled(kChooseLayouts) || journal.is_exhausted()) return false;
  const int64_t rewrites = journal.rewrites();
  for (const Graph* root : cache.model().roots()) {
    std::vector<Node*> transposes;
    for_each_node(*root, [&](Node& node) {
      if (node.is(Op::Transpose)) transposes.push_back(&node);
    });
    // In an opset that we do not know, an operator may have gained an attribute that names an axis.
    if (transposes.empty() || root->opset() > newest_opset("")) continue;
    const FrozenNodes frozen = nodes_behind_failures(cache);
    if (std::ranges::any_of(transposes, [&](const Node* node) { return frozen.contains(*node); })) continue;
    // An edit to one root changes no fact of another.
    const Facts& facts = cache.current();
    // Runtimes keep extra precision between neighbouring float16 nodes, and a Transpose parts them.
    const auto moves_halves = [&](const Node* node) { return facts.of(node->input(0)).elem == ElemType::float16; };
    if (journal.options().exact && std::any_of(transposes.begin(), transposes.end(), moves_halves)) continue;
    layout::Plan plan(transposes, facts, journal.target(), journal.options().exact);
    layout::improve(plan, journal);
    layout::apply_plan(plan, journal);
    if (journal.options().explain && journal.rewrites() == rewrites) layout::explain_transposes(plan, journal);
  }
  return journal.rewrites() > rewrites;
}

}  // namespace onnxc::core
