// Chains of Reshape, Flatten, Squeeze and Unsqueeze.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

constexpr size_t kMaxChainLength = 8;

Node* reshape_behind(const Rewriter& rw, const Value* value) {
  Node* node = rw.producer(value);
  return node && is_reshape_like(node->op()) ? node : nullptr;
}

// Whether the result's shape is independent of how the input's elements are arranged.
bool ignores_input_shape(const Rewriter& rw, const Node& node) {
  if (!node.is(Op::Reshape)) return false;
  if (op::Reshape(node).allow_zero()) return true;
  const auto& target = rw.fact(node.input(1)).elements;
  return target && std::all_of(target->begin(), target->end(), [](Expr entry) { return proved_different(entry, 0); });
}

bool undoes(const Node& outer, const Node& inner) {
  const bool opposite =
      (outer.is(Op::Squeeze) && inner.is(Op::Unsqueeze)) || (outer.is(Op::Unsqueeze) && inner.is(Op::Squeeze));
  const std::optional<Ints> axes = opposite ? op::Squeeze(outer).axes() : std::nullopt;
  return axes && !axes->empty() && axes == op::Squeeze(inner).axes();
}

// reshape(reshape(x)) -> one reshape of x, or x
// Sound: all of them keep the order of the elements, so only the final shape counts. The inner shape shows through a 0
// in a target, which is why the target is made anew.
bool collapse_reshapes(Rewriter& rw, Node& outer) {
  Values sources;
  for (const Node* inner = reshape_behind(rw, outer.input(0)); inner && sources.size() < kMaxChainLength;
       inner = reshape_behind(rw, inner->input(0))) {
    sources.push_back(inner->input(0));
  }
  if (sources.empty()) return false;
  if (undoes(outer, *outer.input(0)->producer())) return rw.replace(outer, sources.front());
  if (const auto& to = rw.shape(outer.output())) {
    for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
      const auto plan = plan_reshaping(rw, rw.shape(*source), *to, free_axis_of(rw, outer));
      if (plan && rw.has(plan->op, rw.type(*source))) return rw.replace(outer, emit_reshaping(rw, *source, *plan));
    }
  }
  if (ignores_input_shape(rw, outer)) return rw.set_input(outer, 0, sources.front());
  return rw.decline("no single constant target gives the final shape");
}

// The one operand that gives an elementwise node its shape, if all others are scalars.
std::optional<int> shaping_operand(const Rewriter& rw, const Node& node) {
  if (is_unary_elementwise(node.op())) return 0;
  if (!is_broadcasting(node.op()) && !node.is(Op::Clip)) return std::nullopt;
  if (!rw.may_round() && picks_a_zero(node.op(), rw.type(node.output())) &&
      rw.target().avoids("exact-extreme-broadcasts"))
    return std::nullopt;
  std::optional<int> found;
  for (int i = 0; i < node.input_count(); ++i) {
    if (!node.input(i) || rw.rank(node.input(i)) == 0) continue;
    // Clip does not broadcast: a bound that is a list of one lends the result no axis.
    if (found || (node.is(Op::Clip) && i > 0)) return std::nullopt;
    found = i;
  }
  return found;
}

// reshape(f(reshape(x))) -> reshape(f(x)) for elementwise f
// Sound: f treats each element alone, whatever the shape.
bool merge_reshapes_across_elementwise(Rewriter& rw, Node& outer) {
  std::vector<std::pair<const Node*, int>> steps;
  const Node* inner = rw.sole_producer(outer.input(0));
  while (inner && steps.size() < kMaxChainLength) {
    const std::optional<int> operand = shaping_operand(rw, *inner);
    if (!operand) break;
    steps.emplace_back(inner, *operand);
    inner = rw.sole_producer(inner->input(*operand));
  }
  const auto& to = rw.shape(outer.output());
  if (steps.empty() || !inner || !is_reshape_like(inner->op()) || !to) return false;
  const auto plan = plan_reshaping(rw, rw.shape(inner->input(0)), *to, free_axis_of(rw, outer));
  if (!plan || !rw.has(plan->op, rw.type(outer.output()))) return false;
  Value* value = inner->input(0);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    Values inputs = step->first->inputs();
    inputs[step->second] = value;
    value = rw.rebuild(*step->first, std::move(inputs)).output();
  }
  return rw.replace(outer, emit_reshaping(rw, value, *plan));
}

}  // namespace

Rules rules_for_reshapes() {
  return {
      {"collapse-reshapes", "Merges chains of Reshape, Flatten, Squeeze and Unsqueeze", Exactness::bitwise,
       is_reshape_like, collapse_reshapes},
      {"merge-reshapes-across-elementwise", "Merges two reshapes with elementwise operators between them",
       Exactness::bitwise, is_reshape_like, merge_reshapes_across_elementwise},
  };
}

}  // namespace onnxc::core
