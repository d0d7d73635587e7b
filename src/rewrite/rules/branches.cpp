// If.
#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/bodies.h"
#include "rewrite/equivalence.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

struct Branches {
  Graph *then, *otherwise;
};

std::optional<Branches> branches_of(const Node& node) {
  const Branches branches{node.graph_attribute("then_branch"), node.graph_attribute("else_branch")};
  const auto fits = [&](const Graph* body) { return body && body->output_count() == node.output_count(); };
  return fits(branches.then) && fits(branches.otherwise) ? std::optional(branches) : std::nullopt;
}

bool replace_by_branch(Rewriter& rw, Node& node, const Graph& branch) {
  rw.replace(node, inline_body(rw, branch, {}));
  // The copy does whatever the branch did, so the node must go even if an unknown operator in it would keep it.
  const Values released = values_read_by(node);
  for (Graph* body : node.subgraphs()) body->clear();
  return rw.restructured(node, released);
}

std::optional<double> known_condition(const Node& node) {
  for (const Graph* body = &node.graph(); body->owner(); body = body->parent()) {
    const Node& outer = *body->owner();
    if (outer.is(Op::If) && outer.input(0) == node.input(0))
      return outer.graph_attribute("then_branch") == body ? 1 : 0;
  }
  return constant_scalar(node.input(0));
}

// an If on a constant, or inside an If on the same condition -> the branch that it takes
// Sound: the other one never runs.
bool inline_known_branches(Rewriter& rw, Node& node) {
  const std::optional<Branches> branches = branches_of(node);
  const std::optional<double> condition = known_condition(node);
  return branches && condition && replace_by_branch(rw, node, *condition != 0 ? *branches->then : *branches->otherwise);
}

// If with two equal branches -> either
// Sound: the condition makes no difference. Two random operators are two streams of numbers, so those stay.
bool inline_equal_branches(Rewriter& rw, Node& node) {
  const std::optional<Branches> branches = branches_of(node);
  if (!branches || !same_body(*branches->then, *branches->otherwise) || !is_deterministic(node)) return false;
  bool has_product = false;
  if (!rw.may_round())
    for_each_node(*branches->then,
                  [&](const Node& inner) { has_product |= inner.is(Op::MatMul) || inner.is(Op::Gemm); });
  // See passes/kernel_choices.h.
  if (has_product) return rw.decline("a runtime may add up the products of the two in different orders");
  return replace_by_branch(rw, node, *branches->then);
}

// a result of If that is unread, the same outer value in both branches, or a repeat of another -> removed
// Sound: its readers get the same value either way.
bool prune_branch_results(Rewriter& rw, Node& node) {
  const std::optional<Branches> branches = branches_of(node);
  if (!branches) return false;
  Values released;
  for (int i = node.output_count() - 1; i >= 0; --i) {
    Value *result = node.output(i), *a = branches->then->output(i), *b = branches->otherwise->output(i);
    Value* same = a == b ? a : nullptr;
    for (int j = 0; j < i && j < kMaxReadersScanned && !same; ++j) {
      if (branches->then->output(j) == a && branches->otherwise->output(j) == b) same = node.output(j);
    }
    if (result && !result->is_unused()) {
      if (!same) continue;
      rw.replace(result, same);
      released.push_back(same);
    }
    if (node.output_count() == 1) break;
    released.insert(released.end(), {a, b});
    node.remove_output(i);
    branches->then->remove_output(i);
    branches->otherwise->remove_output(i);
  }
  return !released.empty() && rw.restructured(node, released);
}

// If(Not(c), a, b) -> If(c, b, a)
// Sound: the same branch runs.
bool swap_negated_branches(Rewriter& rw, Node& node) {
  const Node* negation = rw.sole_producer(node.input(0), Op::Not);
  const std::optional<Branches> branches = branches_of(node);
  if (!negation || !branches) return false;
  // A body that no attribute holds is cleared, so one is parked while they change places.
  node.append_attribute({"parked", branches->then});
  node.set_attribute({"then_branch", branches->otherwise});
  node.set_attribute({"else_branch", branches->then});
  node.remove_attribute("parked");
  return rw.set_input(node, 0, negation->input(0));
}

}  // namespace

Rules rules_for_branches() {
  return {
      {"inline-known-branches",
       "Replaces an If whose condition is known by the branch that it takes",
       Exactness::bitwise,
       {Op::If},
       inline_known_branches},
      {"inline-equal-branches",
       "Replaces an If with equal branches by one of them",
       Exactness::bitwise,
       {Op::If},
       inline_equal_branches},
      {"prune-branch-results",
       "Removes results of an If that are unread or do not depend on it",
       Exactness::bitwise,
       {Op::If},
       prune_branch_results},
      {"swap-negated-branches",
       "Swaps the branches of an If instead of negating its condition",
       Exactness::bitwise,
       {Op::If},
       swap_negated_branches},
  };
}

}  // namespace onnxc::core
