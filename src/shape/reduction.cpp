// Shape rules for operators that reduce or scan along axes.
#include <algorithm>

#include "ops/traits.h"
#include "shape/elements.h"
#include "shape/rules.h"

namespace onnxc::core {
namespace {

Shape reduced_shape(const Shape& input, const Ints& axes, bool keep_dims) {
  Shape result;
  for (int i = 0; i < rank_of(input); ++i) {
    const bool reduced = axes.empty() || std::find(axes.begin(), axes.end(), i) != axes.end();
    if (!reduced || keep_dims) result.push_back(reduced ? 1 : input[i]);
  }
  return result;
}

// Only a reduction to one element is followed.
void reduce_elements(ShapeContext& cx) {
  const Exprs* elements = cx.elements(0);
  const Op op = cx.op();
  const Op step = op == Op::ReduceProd  ? Op::Mul
                  : op == Op::ReduceSum ? Op::Add
                  : op == Op::ReduceMin ? Op::Min
                  : op == Op::ReduceMax ? Op::Max
                                        : Op::Other;
  if (!elements || step == Op::Other || (is_float(cx.in(0).elem) && step == Op::Add)) return;
  if (elements->empty()) return op == Op::ReduceProd ? cx.set_elements({1}) : void();
  std::optional<Expr> total = elements->front();
  for (size_t i = 1; total && i < elements->size(); ++i)
    total = binary_element(step, *total, (*elements)[i], cx.in(0).elem);
  if (total) cx.set_elements({*total});
}

void reduce(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  const bool keep_dims = cx.flag("keepdims");
  const std::optional<Exprs> listed = cx.list(1, "axes");
  if (listed && listed->empty() && cx.flag("noop_with_empty_axes")) return cx.copy_shape();
  if (!input) return listed && listed->empty() && !keep_dims ? cx.set_shape({}) : void();
  if (const std::optional<Ints> axes = listed ? constants_of(*listed) : std::nullopt) {
    // Some runtimes accept axis 0 or -1 of a scalar.
    cx.set_shape(reduced_shape(*input, cx.axes(*axes, std::max<size_t>(input->size(), 1)), keep_dims));
    reduce_elements(cx);
  } else if (keep_dims) {
    Shape result = *input;
    for (Expr& dim : result) dim = dim == 1 ? dim : cx.unknown();
    cx.set_shape(std::move(result));
  } else if (listed && listed->size() == 1 && !input->empty()) {
    cx.set_shape(cx.unknown_shape(input->size() - 1));
  }
}

void arg_extreme(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  if (!input) return;
  const int axis = cx.axis(cx.int_attribute("axis"), input->size());
  cx.set_shape(reduced_shape(*input, {axis}, cx.flag("keepdims")));
}

void along_axis(ShapeContext& cx) {
  cx.copy_shape();
  const Shape* input = cx.shape(0);
  if (input && cx.attribute("axis")) cx.axis(cx.int_attribute("axis"), input->size());
}

void global_pool(ShapeContext& cx) {
  const Shape* input = cx.shape_of_min_rank(0, 2);
  if (input) cx.set_shape(joined_dims(dims_between(*input, 0, 2), Shape(input->size() - 2, 1)));
}

void loss(ShapeContext& cx) {
  cx.copy_shape(0, 1);
  if (cx.string_attribute("reduction") != "none") return cx.set_shape({});
  const Shape* scores = cx.shape_of_min_rank(0, 2);
  if (!scores) return cx.copy_shape(1);
  Shape result = *scores;
  result.erase(result.begin() + 1);
  cx.set_shape(std::move(result));
}

}  // namespace

void add_reduction_shapes(ShapeRules& rules) {
  for (int number = 0; number < kOpCount; ++number) {
    if (is_reduction(static_cast<Op>(number))) rules.add(static_cast<Op>(number), reduce);
  }
  rules.add({Op::ArgMax, Op::ArgMin}, arg_extreme);
  rules.add({Op::Softmax, Op::LogSoftmax, Op::Hardmax, Op::LpNormalization, Op::LogCumSumExp}, along_axis);
  rules.add({Op::CumSum, Op::CumProd}, same_shape);
  rules.add({Op::GlobalAveragePool, Op::GlobalMaxPool, Op::GlobalLpPool}, global_pool);
  rules.add({Op::NegativeLogLikelihoodLoss, Op::SoftmaxCrossEntropyLoss}, loss);
}

}  // namespace onnxc::core
