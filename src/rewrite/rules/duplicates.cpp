// Common subexpressions.
#include <algorithm>

#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/equivalence.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// The same outputs must be present, as their presence selects the mode of BatchNormalization.
bool is_earlier_twin(const Rewriter& rw, const Node& twin, Node& node) {
  const auto both_or_neither = [](const Value* a, const Value* b) { return !a == !b; };
  if (&twin == &node || twin.op() != node.op() || !std::ranges::equal(node.outputs(), twin.outputs(), both_or_neither))
    return false;
  const auto present = std::ranges::find_if(twin.outputs(), [](const Value* output) { return output; });
  return present != twin.outputs().end() && rw.producer(*present) && is_visible_at(**present, node) &&
         same_computation(twin, node);
}

// A twin reads every operand too, so the readers of a little-used one are all the candidates, and no table is needed.
const Node* earlier_twin(Rewriter& rw, Node& node) {
  constexpr int kFewReaders = 4;
  for (const Value* input : node.inputs()) {
    if (!input || input->use_count() > kFewReaders) continue;
    for (const Use& use : input->uses()) {
      if (is_earlier_twin(rw, use.user(), node)) return &use.user();
    }
    return nullptr;
  }
  const uint64_t key = computation_hash(node);
  const Value* noted = rw.memo().find(key);
  if (noted && noted->producer() && is_earlier_twin(rw, *noted->producer(), node)) return noted->producer();
  const auto present = std::ranges::find_if(node.outputs(), [](const Value* output) { return output; });
  if (present != node.outputs().end()) rw.memo().note(key, *present);
  return nullptr;
}

// a node that repeats an earlier one -> that one
// Sound: deterministic nodes with equal operands and attributes give equal results.
bool merge_duplicates(Rewriter& rw, Node& node) {
  const Node* twin = is_deterministic(node) ? earlier_twin(rw, node) : nullptr;
  return twin && rw.replace(node, twin->outputs());
}

}  // namespace

Rules rules_for_duplicates() {
  return {
      {"merge-duplicates", "Computes a repeated subexpression once", Exactness::bitwise, any_operator,
       merge_duplicates},
  };
}

}  // namespace onnxc::core
