// Shape arithmetic: each small integer tensor whose elements are known as formulas is computed once, and cheaply.
#include <algorithm>

#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/materialize.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// a value whose elements an earlier value is proved to hold -> that value
// Sound: equal formulas are equal numbers. Floats are left, as a formula does not give the sign of a zero.
bool share_shape_values(Rewriter& rw, Node& node) {
  if (node.output_count() != 1) return false;
  const Fact& fact = rw.fact(node.output());
  if (!fact.elements || !fact.shape || is_float(fact.elem)) return false;
  const auto holds_the_same = [&](const Value* other) {
    const Fact& known = rw.fact(other);
    return known.elem == fact.elem && known.shape == fact.shape && known.elements == fact.elements;
  };
  const uint64_t key = elements_key(fact.elem, *fact.shape, *fact.elements);
  Value* noted = rw.memo().find(key);
  if (noted && is_visible_at(*noted, node) && holds_the_same(noted)) return rw.replace(node, noted);
  rw.memo().note(key, node.output());
  return false;
}

// Unsqueeze(Gather(Shape(x), 1)) and longer chains -> the shortest form of the same numbers
// Sound: the new nodes are proved to hold the same formulas.
bool shorten_shape_chains(Rewriter& rw, Node& node) {
  if (node.output_count() != 1) return false;
  const Fact& fact = rw.fact(node.output());
  if (!fact.elements || fact.elem != ElemType::int64 || fact.rank().value_or(2) > 1) return false;
  Value* shorter = materialize_if_cheaper(rw, *fact.elements, node.output(), true);
  return shorter && rw.replace(node, shorter);
}

// Shape(f(x)) -> Shape(x), so that f can be fused or removed
// Sound: x is proved to have the same run of dimensions, or f is elementwise.
bool read_shapes_earlier(Rewriter& rw, Node& shape) {
  const Node* source = rw.producer(shape.input(0));
  if (!source) return false;
  if (is_unary_elementwise(source->op())) return rw.set_input(shape, 0, source->input(0));
  const auto& dims = rw.fact(shape.output()).elements;
  if (!dims || dims->empty() || source->input_count() > kMaxReadersScanned) return false;
  for (Value* input : source->inputs()) {
    if (!input || !rw.fact(input).is_tensor() || !rw.shape(input)) continue;
    const Shape& held = *rw.shape(input);
    if (held == *dims) return rw.replace(shape, rw.emit(Op::Shape, {input}));
    const int64_t start = std::search(held.begin(), held.end(), dims->begin(), dims->end()) - held.begin();
    if (start == static_cast<int64_t>(held.size()) || rw.opset() < 15) continue;
    const int64_t end = start + static_cast<int64_t>(dims->size());
    return rw.replace(shape, rw.emit(Op::Shape, {input}, {{"start", start}, {"end", end}}));
  }
  return false;
}

// ReduceProd(Shape(x)) -> Size(x)
// Sound: the operator's definition.
bool fuse_size(Rewriter& rw, Node& reduce) {
  const Node* shape = rw.sole_producer(reduce.input(0), Op::Shape);
  const bool is_whole = shape && int_attribute(*shape, "start") == 0 && !shape->attribute("end");
  return is_whole && rw.rank(reduce.output()) == 0 && rw.replace(reduce, rw.emit(Op::Size, {shape->input(0)}));
}

}  // namespace

Rules rules_for_shape_values() {
  return {
      {"share-shape-values", "Reuses an earlier value that holds the same dimensions", Exactness::bitwise, any_operator,
       share_shape_values},
      {"shorten-shape-chains",
       "Computes a list of dimensions with the fewest nodes",
       Exactness::bitwise,
       any_operator,
       shorten_shape_chains,
       Stage::simplify,
       {},
       /*waits=*/true},
      {"fuse-size", "Recognises Size", Exactness::bitwise, {Op::ReduceProd}, fuse_size},
      {"read-shapes-earlier",
       "Reads a shape from the earliest tensor that has it",
       Exactness::bitwise,
       {Op::Shape},
       read_shapes_earlier},
  };
}

}  // namespace onnxc::core
