// Casts.
#include "ops/exact_casts.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// Cast(Cast(x, wide), to) -> Cast(x, to)
// Sound: the first cast loses nothing. An integer that goes through a float saturates or is undefined where it would
// wrap directly, so then the last type must hold it too.
bool collapse_casts(Rewriter& rw, Node& outer) {
  const Node* inner = rw.producer(outer.input(0), Op::Cast);
  if (!inner) return false;
  const ElemType from = rw.type(inner->input(0)), middle = rw.type(inner->output()), to = rw.type(outer.output());
  if (!holds_every_value(middle, from)) return rw.decline("the first cast may lose information");
  if (exact_integer_bits(to) == 0 && to != from) return false;
  if (!is_float(from) && is_float(middle) && is_integer(to) && !holds_every_value(to, from)) return false;
  return to == from ? rw.replace(outer, inner->input(0)) : rw.set_input(outer, 0, inner->input(0));
}

// CastLike(x, y) -> Cast(x)
// Sound: only the type of y is read, and it is known.
bool resolve_cast_like(Rewriter& rw, Node& node) {
  const ElemType to = rw.type(node.input(1));
  if (to == ElemType::undefined) return false;
  Attributes attributes = node.attributes();
  attributes.emplace_back("to", static_cast<int>(to));
  return rw.replace(node, rw.emit(Op::Cast, {node.input(0)}, std::move(attributes)));
}

// Gather(x, Cast(i, int64)) -> Gather(x, i) for int32 indices
// Sound: these operators take either type, and widening keeps the numbers.
bool drop_index_casts(Rewriter& rw, Node& node) {
  const Node* cast = rw.sole_producer(node.input(1), Op::Cast);
  return cast && rw.type(cast->input(0)) == ElemType::int32 && rw.set_input(node, 1, cast->input(0));
}

}  // namespace

Rules rules_for_casts() {
  return {
      {"collapse-casts",
       "Skips a cast that loses nothing before another",
       Exactness::bitwise,
       {Op::Cast},
       collapse_casts},
      {"resolve-cast-like",
       "Turns CastLike into Cast when the type is known",
       Exactness::bitwise,
       {Op::CastLike},
       resolve_cast_like},
      {"drop-index-casts",
       "Uses int32 indices without widening them",
       Exactness::bitwise,
       {Op::Gather, Op::GatherElements},
       drop_index_casts},
  };
}

}  // namespace onnxc::core
