#include "pipeline/passes.h"

#include <algorithm>

#include "ir/clone.h"
#include "layout/layout.h"
#include "ops/dead_code.h"
#include "passes/annotate.h"
#include "passes/inline.h"
#include "rewrite/fixed_point.h"
#include "rewrite/flatten_rows.h"
#include "rewrite/lift_convolutions.h"

namespace onnxc::core {
namespace {

bool inline_all(PassContext& cx) {
  const bool has_functions = cx.model().roots().size() > 1;
  inline_functions(cx.model(), [](const Function&) { return true; });
  return has_functions;
}

bool simplify(PassContext& cx) {
  if (!rewrite(cx.facts(), Stage::simplify, cx.journal())) return false;
  // Walking a large graph is bound by memory, so the passes that follow repay a copy.
  if (is_mostly_erased(cx.model())) {
    cx.facts().discard();
    compact(cx.model());
  }
  return true;
}

bool remove_dead_code(PassContext& cx) {
  bool changed = false;
  for (Graph* root : cx.model().roots()) changed |= erase_dead_code(*root);
  return changed;
}

// What a Loop stacks after no trips has its declared shape, so a better declaration gives better facts.
bool refresh_loop_shapes(PassContext& cx) {
  return cx.model().graph().has_subgraphs() && refresh_declarations(cx.unassumed_facts(), !cx.options().sizes.empty());
}

}  // namespace

const std::vector<Pass>& named_passes() {
  static const std::vector<Pass> kPasses{
      {"inline", "Replaces each call of a function by its body", inline_all},
      {"remove-dead-code", "Removes the nodes and initializers that nothing reads", remove_dead_code},
      {"simplify", "Applies the rules, except the late ones", simplify, Keeps::shapes},
      {"simplify-late", "Applies all rules, including those whose results would stop others from matching",
       [](PassContext& cx) { return rewrite(cx.facts(), Stage::finish, cx.journal()); }, Keeps::shapes},
      {kChooseLayouts, "Removes Transposes by choosing the layout of whole regions",
       [](PassContext& cx) { return choose_layouts(cx.facts(), cx.journal()); }, Keeps::nothing, true},
      {kFlattenRows, "Runs a region on matrices, where that lets its MatMuls become Gemms",
       [](PassContext& cx) { return flatten_rows(cx.facts(), cx.journal()); }},
      {kLiftConvolutions,
       "Runs convolutions in one dimension on images of height 1, for which runtimes have faster kernels",
       [](PassContext& cx) { return lift_convolutions(cx.facts(), cx.journal()); }},
      {"refresh-loop-shapes", "Updates the declared shapes of what Loops stack", refresh_loop_shapes},
  };
  return kPasses;
}

const Pass& named_pass(std::string_view name) { return *std::ranges::find(named_passes(), name, &Pass::name); }

}  // namespace onnxc::core
