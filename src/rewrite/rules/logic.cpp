// Booleans and selection.
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// x and true, x or false, x xor false -> x
// Sound: the constant is neutral and does not widen x.
bool remove_neutral_conditions(Rewriter& rw, Node& node) {
  for (const auto& [x, other] : both_orders(node)) {
    if (uniform_value(rw, other) == (node.is(Op::And) ? 1.0 : 0.0) && broadcasts_into(rw, other, x))
      return rw.replace(node, x);
  }
  return false;
}

// Where(true, a, b) -> a, Where(c, a, a) -> a, and Where(Not(c), a, b) -> Where(c, b, a)
// Sound: the chosen operand is proved to have the result's shape.
bool simplify_where(Rewriter& rw, Node& where) {
  if (!rw.may_round() && is_float(rw.type(where.output())) && rw.target().avoids("exact-where-rewrites")) return false;
  if (const Node* negation = rw.sole_producer(where.input(0), Op::Not)) {
    return rw.set_inputs(where, {negation->input(0), where.input(2), where.input(1)});
  }
  const std::optional<double> condition = where.input(1) == where.input(2) ? 1.0 : uniform_value(rw, where.input(0));
  if (!condition) return false;
  Value* chosen = where.input(*condition != 0 ? 1 : 2);
  if (!rw.same_shape(chosen, where.output())) return rw.decline("another operand may widen the result");
  return rw.replace(where, chosen);
}

std::optional<Op> opposite_comparison(Op op) {
  switch (op) {
    case Op::Less:
      return Op::GreaterOrEqual;
    case Op::Greater:
      return Op::LessOrEqual;
    case Op::LessOrEqual:
      return Op::Greater;
    case Op::GreaterOrEqual:
      return Op::Less;
    default:
      return std::nullopt;
  }
}

// Not(a < b) -> a >= b
// Sound: for integers. With a NaN both comparisons are false.
bool invert_comparisons(Rewriter& rw, Node& negation) {
  const Node* comparison = rw.sole_producer(negation.input(0));
  const std::optional<Op> opposite = comparison ? opposite_comparison(comparison->op()) : std::nullopt;
  if (!opposite) return false;
  const ElemType type = rw.type(comparison->input(0));
  if (type != ElemType::int32 && type != ElemType::int64) return rw.decline("an operand may be NaN");
  return rw.can_use(*opposite, type) && rw.replace(negation, rw.emit(*opposite, comparison->inputs()));
}

// Cast(b) == 1 -> b, and Cast(b) == 0 -> Not(b), for a boolean b
// Sound: the cast gives 1 or 0.
bool compare_booleans(Rewriter& rw, Node& equal) {
  for (const auto& [number, other] : both_orders(equal)) {
    const Node* cast = rw.producer(number, Op::Cast);
    if (!cast || rw.type(cast->input(0)) != ElemType::boolean) continue;
    const std::optional<double> wanted = scalar_beside(rw, other, number);
    if (wanted == 1.0) return rw.replace(equal, cast->input(0));
    if (wanted == 0.0) return rw.replace(equal, rw.emit(Op::Not, {cast->input(0)}));
  }
  return false;
}

}  // namespace

Rules rules_for_logic() {
  return {
      {"remove-neutral-conditions",
       "Removes And with true and Or with false",
       Exactness::bitwise,
       {Op::And, Op::Or, Op::Xor},
       remove_neutral_conditions},
      {"simplify-where",
       "Resolves a Where whose choice is known, and drops a Not before one",
       Exactness::bitwise,
       {Op::Where},
       simplify_where},
      {"invert-comparisons",
       "Merges a Not into an integer comparison",
       Exactness::bitwise,
       {Op::Not},
       invert_comparisons},
      {"compare-booleans",
       "Uses a boolean directly instead of casting it and comparing with 0 or 1",
       Exactness::bitwise,
       {Op::Equal},
       compare_booleans},
  };
}

}  // namespace onnxc::core
