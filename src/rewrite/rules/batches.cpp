// Attention that is computed with batch and heads merged into one axis, as torch.bmm needs them.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// Recomputes a batch of matrices with other batch axes, by changing the reshapes that it comes from.
class Rebatching {
 public:
  Rebatching(Rewriter& rw, Shape from, Shape to) : rw_(rw), from_(std::move(from)), to_(std::move(to)) {}

  // Whether that takes no more nodes than `value` has to itself.
  bool is_free(const Value* value, int depth = 0) const {
    constexpr int kMaxDepth = 6;
    const Node* node = rw_.sole_producer(value);
    const auto& shape = rw_.shape(value);
    if (!node || depth > kMaxDepth || !shape || shape->size() != from_.size() + 2) return false;
    if (!std::equal(from_.begin(), from_.end(), shape->begin())) return false;
    if (is_reshape_like(node->op())) return plan_for(*node).has_value();
    if (node->is(Op::MatMul)) return is_free(node->input(0), depth + 1) && is_free(node->input(1), depth + 1);
    return keeps_matrices_apart(*node) && is_free(node->input(0), depth + 1);
  }

  Value* emit(const Value* value) {
    const Node& node = *value->producer();
    if (is_reshape_like(node.op())) return emit_reshaping(rw_, node.input(0), *plan_for(node));
    Values inputs = node.inputs();
    inputs[0] = emit(inputs[0]);
    if (node.is(Op::MatMul)) inputs[1] = emit(inputs[1]);
    const Attribute last_axis("axis", std::ssize(to_) + 1);
    return rw_.rebuild(node, std::move(inputs), node.is(Op::Softmax) ? Attributes{last_axis} : Attributes()).output();
  }

 private:
  std::optional<Reshaping> plan_for(const Node& reshape) const {
    Shape shape = to_;
    shape.insert(shape.end(), rw_.shape(reshape.output())->end() - 2, rw_.shape(reshape.output())->end());
    return plan_reshaping(rw_, rw_.shape(reshape.input(0)), shape);
  }

  bool keeps_matrices_apart(const Node& node) const {
    if (node.is(Op::Softmax)) return axis_of(rw_, node) == std::ssize(from_) + 1;
    if (!node.is(Op::Mul) && !node.is(Op::Div)) return is_unary_elementwise(node.op());
    return rw_.rank(node.input(1)) == 0;
  }

  Rewriter& rw_;
  Shape from_, to_;
};

// Reshape(MatMul(Softmax(Reshape(a)), Reshape(b))), which splits the batch axis -> MatMul(Softmax(a'), b')
// Sound: every node between the reshapes works matrix by matrix on one batch, so the shape of that batch is free.
bool unmerge_heads(Rewriter& rw, Node& outer) {
  Value* result = outer.input(0);
  const auto &from = rw.shape(result), &to = rw.shape(outer.output());
  if (!rw.sole_producer(result, Op::MatMul) || !from || !to || from->size() < 3 || to->size() <= from->size())
    return false;
  if (!std::equal(from->end() - 2, from->end(), to->end() - 2)) return false;
  const Shape merged(from->begin(), from->end() - 2), parted(to->begin(), to->end() - 2);
  Rebatching rebatching(rw, merged, parted);
  return product(merged) == product(parted) && rebatching.is_free(result) && rw.replace(outer, rebatching.emit(result));
}

}  // namespace

Rules rules_for_batches() {
  return {{"unmerge-heads", "Computes attention on separate batch and head axes, without the Reshapes that merge them",
           Exactness::rounding, is_reshape_like, unmerge_heads}};
}

}  // namespace onnxc::core
