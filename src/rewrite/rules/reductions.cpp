// Reductions, and the reshapes around them.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

Shape reduced_shape(const Shape& shape, const Ints& axes, bool keep_dims) {
  Shape result;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (!std::binary_search(axes.begin(), axes.end(), static_cast<int64_t>(i))) {
      result.push_back(shape[i]);
    } else if (keep_dims) {
      result.emplace_back(1);
    }
  }
  return result;
}

// Squeeze(Reduce(x, keepdims=1)) -> Reduce(x, keepdims=0), and the other way round; also Flatten(GlobalAveragePool(x))
// Sound: keepdims changes only the shape, which is proved to be the wanted one. The pool is a mean summed in another
// order.
bool fold_reshapes_into_reductions(Rewriter& rw, Node& reshape) {
  const Node* reduce = rw.sole_producer(reshape.input(0));
  const std::optional<Ints> axes = reduce ? axes_reduced_by(rw, *reduce) : std::nullopt;
  if (!axes || axes->empty()) return false;
  const bool pools = reduce->is(Op::GlobalAveragePool);
  const bool keep_dims = !pools && !op::Reduce(*reduce).keep_dims();
  Value* data = reduce->input(0);
  const Shape& shape = *rw.shape(data);
  if (rw.shape(reshape.output()) != reduced_shape(shape, *axes, keep_dims) || (pools && !rw.may_round())) return false;
  if (!keep_dims && !std::all_of(axes->begin(), axes->end(), [&](int64_t axis) { return is_positive(shape[axis]); }) &&
      !pools && rw.target().avoids("dropping-an-empty-axis")) {
    return rw.decline("a reduced axis may be empty");
  }
  return rw.replace(reshape, rw.reduce(pools ? Op::ReduceMean : reduce->op(), data, *axes, keep_dims));
}

// a sum, mean, product, minimum or maximum over axes of size 1 -> its input, squeezed if need be
// Sound: each is the identity on one element, up to the sign of a zero.
bool remove_unit_reductions(Rewriter& rw, Node& node) {
  const std::optional<Ints> axes = axes_reduced_by(rw, node);
  const auto is_unit = [&](int64_t axis) { return constant_dim(rw, node.input(0), axis) == 1; };
  if (!axes || !std::all_of(axes->begin(), axes->end(), is_unit)) return false;
  const bool keeps_rank = axes->empty() || op::Reduce(node).keep_dims();
  return rw.replace(node, keeps_rank ? node.input(0) : rw.squeeze(node.input(0), *axes));
}

// Reduce(Reduce(x, a), b) -> Reduce(x, a and b)
// Sound: sums, products and means of equal-sized groups regroup, up to rounding; integer means truncate, and do not.
bool merge_reductions(Rewriter& rw, Node& outer) {
  const Node* inner = rw.sole_producer(outer.input(0), outer.op());
  const bool keep_dims = op::Reduce(outer).keep_dims();
  if (!inner || op::Reduce(*inner).keep_dims() != keep_dims || !is_computable_float(rw.type(outer.output())))
    return false;
  const std::optional<Ints> first = axes_reduced_by(rw, *inner), second = axes_reduced_by(rw, outer);
  if (!first || !second || first->empty() || second->empty()) return false;
  const Shape& shape = *rw.shape(inner->input(0));
  Ints axes;
  for (int64_t axis = 0, position = 0; axis < std::ssize(shape); ++axis) {
    const bool by_first = std::binary_search(first->begin(), first->end(), axis);
    if (by_first || std::binary_search(second->begin(), second->end(), position)) axes.push_back(axis);
    if (keep_dims || !by_first) ++position;
  }
  if (!std::all_of(axes.begin(), axes.end(), [&](int64_t axis) { return is_positive(shape[axis]); })) return false;
  if (!tolerates_rounding(rw, outer)) return false;
  return rw.replace(outer, rw.reduce(outer.op(), inner->input(0), axes, keep_dims));
}

// ReduceSum(x) / n -> ReduceMean(x), for n summed elements
// Sound: the operator's definition.
bool fuse_mean(Rewriter& rw, Node& root) {
  const std::optional<ConstantOperand> operands = constant_operand(root);
  const Node* sum = operands ? rw.sole_producer(operands->variable, Op::ReduceSum) : nullptr;
  const auto scalar = sum ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
  const std::optional<Ints> axes = scalar ? axes_reduced_by(rw, *sum) : std::nullopt;
  const ElemType type = rw.type(root.output());
  if (!axes || axes->empty() || !is_computable_float(type)) return false;
  double count = 1;
  for (const int64_t axis : *axes) count *= static_cast<double>(constant_dim(rw, sum->input(0), axis).value_or(0));
  if (count == 0 || !is_near(root.is(Op::Div) ? *scalar / count : *scalar * count, 1, type)) return false;
  if (const auto obstacle = obstacle_to_merging_factors(count, 1 / count, type); !obstacle.empty())
    return rw.decline(obstacle);
  // A sum of counts is exact, and so is its quotient.
  if (!tolerates_rounding(rw, root, Arithmetic::plain)) return false;
  return rw.replace(root, rw.reduce(Op::ReduceMean, sum->input(0), *axes, op::Reduce(*sum).keep_dims()));
}

// Sqrt(ReduceSum(x * x)) -> ReduceL2(x)
// Sound: the operator's definition.
bool fuse_square_reductions(Rewriter& rw, Node& sqrt) {
  const Node* sum = rw.sole_producer(sqrt.input(0), Op::ReduceSum);
  Value* x = sum && rw.sole_producer(sum->input(0)) ? squared_operand(rw, sum->input(0)) : nullptr;
  const std::optional<Ints> axes = x ? axes_reduced_by(rw, *sum) : std::nullopt;
  if (!axes || axes->empty() || rw.type(x) != ElemType::float32) return false;
  if (!tolerates_rounding(rw, sqrt)) return false;
  return rw.replace(sqrt, rw.reduce(Op::ReduceL2, x, *axes, op::Reduce(*sum).keep_dims()));
}

}  // namespace

Rules rules_for_reductions() {
  return {
      {"fold-reshapes-into-reductions", "Sets keepdims instead of reshaping a reduction's result", Exactness::bitwise,
       is_reshape_like, fold_reshapes_into_reductions},
      {"remove-unit-reductions",
       "Removes reductions over axes of size 1",
       Exactness::rounding,
       {Op::ReduceSum, Op::ReduceMean, Op::ReduceMax, Op::ReduceMin, Op::ReduceProd, Op::GlobalAveragePool},
       remove_unit_reductions},
      {"fuse-mean", "Recognises ReduceMean", Exactness::rounding, {Op::Mul, Op::Div}, fuse_mean},
      {"merge-reductions",
       "Merges consecutive reductions of one kind",
       Exactness::rounding,
       {Op::ReduceSum, Op::ReduceMean, Op::ReduceProd},
       merge_reductions},
      {"fuse-square-reductions", "Recognises ReduceL2", Exactness::rounding, {Op::Sqrt}, fuse_square_reductions},
  };
}

}  // namespace onnxc::core
