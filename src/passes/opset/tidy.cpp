#include "passes/opset/tidy.h"

#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"

namespace onnxc::core {
namespace {

// Folding reads and makes no more than this.
constexpr int64_t kLargestFold = 1 << 14;

Tensor folded(const Lowering& cx, const Node& node) {
  if (Tensor known = cx.known(node.output())) return known;
  if (!has_kernel(node.op()) || !is_deterministic(node)) return {};
  std::vector<Tensor> inputs;
  int64_t bytes = 0;
  for (const Value* input : node.inputs()) {
    inputs.push_back(cx.known(input));
    if (input && !inputs.back()) return {};
    if (input) bytes += inputs.back().byte_size();
  }
  // Whether the last bits may change is the optimizer's to decide.
  if (!inputs.empty() && inputs[0] && !evaluates_exactly(node.op(), inputs[0].type())) return {};
  // A weight behind DequantizeLinear or Cast is meant to stay narrow.
  if (bytes > kLargestFold) return {};
  const std::optional<std::vector<Tensor>> results = evaluate(node, inputs, kLargestFold);
  return results ? results->front() : Tensor();
}

bool is_empty_list(const Lowering& cx, const Value* value) { return cx.fact(value).constant_shape() == Ints{0}; }

// An existing value that holds the same as the node's only output, if there is one.
Value* equivalent_of(Lowering& cx, Node& node) {
  if (node.is(Op::CastLike) && cx.fact(node.input(1)).elem != ElemType::undefined) {
    node.set_attribute({"to", static_cast<int>(cx.fact(node.input(1)).elem)});
    node.set_op(Op::Cast);
    node.set_inputs({node.input(0)});
  }
  if (node.is(Op::Concat)) {
    Values parts = node.inputs();
    erase_if(parts, [&](const Value* part) { return is_empty_list(cx, part); });
    if (!parts.empty()) node.set_inputs(std::move(parts));
  }
  const bool casts_nothing =
      node.is(Op::Cast) && int_attribute(node, "to") == static_cast<int>(cx.fact(node.input(0)).elem);
  const bool joins_nothing = node.is(Op::Concat) && node.input_count() == 1;
  if (node.is(Op::Identity) || casts_nothing || joins_nothing) return node.input(0);
  Tensor tensor = folded(cx, node);
  return tensor ? cx.constant(std::move(tensor)) : nullptr;
}

}  // namespace

std::vector<Node*> nodes_between(Node* before, const Node& end) {
  std::vector<Node*> nodes;
  for (Node* node = before ? before->next() : end.graph().first_node(); node != &end; node = node->next())
    nodes.push_back(node);
  return nodes;
}

void tidy_new_nodes(Lowering& cx, Node* before, Values& results) {
  Node& subject = cx.subject();
  const std::vector<Node*> nodes = nodes_between(before, subject);
  if (nodes.empty()) return;
  Node& reader = subject.graph().insert_before(subject, Op::Identity, results, 0);
  for (Node* node : nodes) {
    if (node->output_count() != 1 || !node->output() || node->has_subgraphs()) continue;
    if (Value* same = equivalent_of(cx, *node)) node->output()->replace_uses_with(same);
  }
  std::for_each(nodes.rbegin(), nodes.rend(), [](Node* node) {
    if (node->is_unread()) node->erase();
  });
  results = reader.inputs();
  reader.erase();
}

}  // namespace onnxc::core
