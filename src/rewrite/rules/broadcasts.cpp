// Expand, Tile and ConstantOfShape where broadcasting does their work.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

constexpr int kMaxOperands = 8;

// The shape that the operands broadcast to if operand `replaced` had `shape`.
std::optional<Shape> broadcast_with(const Rewriter& rw, const Node& node, int replaced, Shape shape) {
  for (int i = 0; i < node.input_count(); ++i) {
    const auto& other = rw.shape(node.input(i));
    if (i == replaced) continue;
    if (!other) return std::nullopt;
    if (other->size() > shape.size()) shape.insert(shape.begin(), other->size() - shape.size(), 1);
    std::transform(other->rbegin(), other->rend(), shape.rbegin(), shape.rbegin(), broadcast);
  }
  return shape;
}

Tensor fill_of(const Node& constant_of_shape) {
  const Attribute* given = constant_of_shape.attribute("value");
  if (!given) return Tensor::scalar(ElemType::float32, 0);
  return given->tensor() && given->tensor().size() == 1 ? given->tensor().reshaped({}) : Tensor();
}

// Whether the node only adds leading axes of size 1, as broadcasting does by itself.
bool only_prepends_axes(const Rewriter& rw, const Node& node) {
  const auto& from = rw.shape(node.input(0));
  const auto& to = rw.shape(node.output());
  return is_reshape_like(node.op()) && from && to && from->size() < to->size() &&
         std::equal(from->rbegin(), from->rend(), to->rbegin()) &&
         std::all_of(to->begin(), to->end() - std::ssize(*from), [](Expr dim) { return dim == 1; });
}

// op(Expand(x), y) -> op(x, y); the same for ConstantOfShape and for leading axes of size 1
// Sound: the result's shape is proved to stay, so op broadcasts x to the same places.
bool drop_explicit_broadcasts(Rewriter& rw, Node& node) {
  const auto& result = rw.shape(node.output());
  if (!result || node.input_count() > kMaxOperands ||
      (rw.opset() < 8 && (node.is(Op::Sum) || node.is(Op::Mean) || node.is(Op::Min) || node.is(Op::Max))))
    return false;
  if (!rw.may_round()) {
    if (picks_a_zero(node.op(), rw.type(node.output())) && rw.target().avoids("exact-extreme-broadcasts")) return false;
    if (node.is(Op::Pow) && rw.target().avoids("exact-scalar-power")) return false;
  }
  for (int i = 0; i < node.input_count(); ++i) {
    const Node* source = rw.producer(node.input(i));
    if (!source) continue;
    if (source->is(Op::ConstantOfShape)) {
      const Tensor fill = fill_of(*source);
      if (fill && broadcast_with(rw, node, i, {}) == result) return rw.set_input(node, i, rw.constant(fill));
    } else if (source->is(Op::Expand) || only_prepends_axes(rw, *source)) {
      const auto& smaller = rw.shape(source->input(0));
      if (smaller && broadcast_with(rw, node, i, *smaller) == result) return rw.set_input(node, i, source->input(0));
    }
  }
  return false;
}

// Expand(Expand(x, a), b) -> Expand(x, b), and an Expand that stretches nothing -> Unsqueeze
// Sound: the result's shape is proved to stay.
bool simplify_expands(Rewriter& rw, Node& expand) {
  const auto& from = rw.shape(expand.input(0));
  const auto& to = rw.shape(expand.output());
  if (!from || !to) return false;
  if (const auto plan = plan_reshaping(rw, from, *to);
      plan && plan->op == Op::Unsqueeze && std::equal(from->rbegin(), from->rend(), to->rbegin())) {
    return rw.replace(expand, emit_reshaping(rw, expand.input(0), *plan));
  }
  const Node* inner = rw.producer(expand.input(0));
  if (!inner || !(inner->is(Op::Expand) || only_prepends_axes(rw, *inner))) return false;
  const auto& source = rw.shape(inner->input(0));
  std::optional<Shape> direct = rw.fact(expand.input(1)).elements;
  if (!source || !direct || direct->size() != to->size() || source->size() > to->size()) return false;
  std::transform(source->rbegin(), source->rend(), direct->rbegin(), direct->rbegin(), broadcast);
  return direct == to && rw.set_input(expand, 0, inner->input(0));
}

// f(ConstantOfShape(s, v), scalars) -> ConstantOfShape(s, f(v, scalars)) for elementwise f; the same for Expand(v, s)
// Sound: every element is the same number, so f gives the same number everywhere.
bool fold_into_fills(Rewriter& rw, Node& node) {
  if (node.input_count() > 3 || node.is(Op::Clip) || !has_kernel(node.op())) return false;
  std::vector<Tensor> operands;
  const Node* fill = nullptr;
  for (const Value* input : node.inputs()) {
    const Node* source = rw.sole_producer(input);
    Tensor operand = input->constant();
    if (source && !fill && (source->is(Op::ConstantOfShape) || source->is(Op::Expand))) {
      fill = source;
      operand = source->is(Op::Expand) ? source->input(0)->constant() : fill_of(*source);
    }
    if (!operand || operand.rank() != 0) return false;
    operands.push_back(operand);
  }
  if (!fill || (!rw.may_round() && !evaluates_exactly(node.op(), operands[0].type()))) return false;
  const auto results = evaluate(node, operands, kMaxTrackedElements);
  const ElemType type = results ? results->front().type() : ElemType::undefined;
  if (!rw.can_use(Op::ConstantOfShape, ElemType::int64) ||
      !(is_computable_float(type) || type == ElemType::boolean || (is_integer(type) && bit_width(type) >= 8)))
    return false;
  Value* shape = fill->input(fill->is(Op::Expand) ? 1 : 0);
  return rw.replace(node, rw.emit(Op::ConstantOfShape, {shape}, {{"value", results->front().reshaped({1})}}));
}

// Tile(x, r) that repeats only axes of size 1 -> Expand(x, r), and Tile(Tile(x, a), b) -> Tile(x, a b)
// Sound: on each axis one of the size and the count is 1, so their product is their broadcast. Repeats of a whole
// repeat it.
bool simplify_tiles(Rewriter& rw, Node& tile) {
  const auto& shape = rw.shape(tile.input(0));
  const auto& repeats = rw.fact(tile.input(1)).elements;
  const auto either_is_one = [](Expr size, Expr count) { return size == 1 || count == 1; };
  if (shape && repeats && std::equal(shape->begin(), shape->end(), repeats->begin(), repeats->end(), either_is_one) &&
      rw.has(Op::Expand, rw.type(tile.output()))) {
    return rw.replace(tile, rw.emit(Op::Expand, tile.inputs()));
  }
  const Node* inner = rw.sole_producer(tile.input(0), Op::Tile);
  if (!inner || !inner->input(1)->constant() || !tile.input(1)->constant()) return false;
  const Tensor both = combined(Op::Mul, inner->input(1)->constant(), tile.input(1)->constant());
  return both && rw.set_inputs(tile, {inner->input(0), rw.constant(both)});
}

}  // namespace

Rules rules_for_broadcasts() {
  return {
      {"drop-explicit-broadcasts", "Leaves to broadcasting what Expand, ConstantOfShape or Unsqueeze spelled out",
       Exactness::bitwise, is_broadcasting, drop_explicit_broadcasts},
      {"simplify-expands",
       "Merges consecutive Expands, and replaces one that stretches nothing",
       Exactness::bitwise,
       {Op::Expand},
       simplify_expands},
      {"fold-into-fills",
       "Applies elementwise operators to the one value of a ConstantOfShape",
       Exactness::bitwise,
       is_elementwise,
       fold_into_fills,
       Stage::simplify,
       {Op::ConstantOfShape, Op::Expand}},
      {"simplify-tiles",
       "Merges consecutive Tiles, and turns one that only stretches into Expand",
       Exactness::bitwise,
       {Op::Tile},
       simplify_tiles},
  };
}

}  // namespace onnxc::core
