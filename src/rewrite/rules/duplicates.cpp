// Common subexpressions.
#include <algorithm>

#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/equivalence.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// a node that repeats an earlier one -> that one
// Sound: deterministic nodes with equal operands and attributes give equal results. The same outputs must be present,
// as their presence selects the mode of BatchNormalization.
bool merge_duplicates(Rewriter& rw, Node& node) {
  if (!is_deterministic(node)) return false;
  const auto present = std::find_if(node.outputs().begin(), node.outputs().end(), [](const Value* v) { return v; });
  const uint64_t key = computation_hash(node);
  const Value* noted = rw.memo().find(key);
  const Node* twin = noted && is_visible_at(*noted, node) ? noted->producer() : nullptr;
  const auto both_or_neither = [](const Value* a, const Value* b) { return !a == !b; };
  if (twin && same_computation(*twin, node) &&
      std::equal(node.outputs().begin(), node.outputs().end(), twin->outputs().begin(), both_or_neither)) {
    return rw.replace(node, twin->outputs());
  }
  if (present != node.outputs().end()) rw.memo().note(key, *present);
  return false;
}

}  // namespace

Rules rules_for_duplicates() {
  return {
      {"merge-duplicates", "Computes a repeated subexpression once", Exactness::bitwise, any_operator,
       merge_duplicates},
  };
}

}  // namespace onnxc::core
