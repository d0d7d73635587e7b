// Transposes that can be settled locally. Those that take a view of a whole region are for src/layout.
#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// Transpose(Transpose(x, p), q) -> Transpose(x, p[q]), and the identity permutation -> x
// Sound: permutations compose.
bool collapse_transposes(Rewriter& rw, Node& outer) {
  std::optional<Ints> permutation = permutation_behind(rw, outer.output());
  if (!permutation) return false;
  if (std::is_sorted(permutation->begin(), permutation->end())) return rw.replace(outer, outer.input(0));
  const std::optional<Ints> first = permutation_behind(rw, outer.input(0));
  if (!first || first->size() != permutation->size()) return false;
  const bool swaps_last_two = std::is_sorted(permutation->begin(), permutation->end() - 2) &&
                              permutation->back() + 2 == std::ssize(*first) &&
                              permutation->end()[-2] + 1 == std::ssize(*first);
  for (int64_t& axis : *permutation) axis = (*first)[axis];
  if (swaps_last_two && outer.input(0)->use_count() > 1 && !std::is_sorted(permutation->begin(), permutation->end())) {
    return rw.decline("the first one stays anyway, and runtimes do the second inside a MatMul");
  }
  return rw.replace(outer, rw.transpose(outer.input(0)->producer()->input(0), *permutation));
}

// a Transpose that moves only axes of size 1 -> Reshape
// Sound: the other axes keep their order, so the elements do.
bool reshape_unit_transposes(Rewriter& rw, Node& transpose) {
  std::optional<Ints> order = permutation_behind(rw, transpose.output());
  const auto& from = rw.shape(transpose.input(0));
  const auto& to = rw.shape(transpose.output());
  if (!order || !from || !to) return false;
  erase_if(*order, [&](int64_t axis) { return (*from)[axis] == 1; });
  if (!std::is_sorted(order->begin(), order->end())) return false;
  const auto plan = plan_reshaping(rw, from, *to);
  return plan && rw.replace(transpose, emit_reshaping(rw, transpose.input(0), *plan));
}

// Reshape(Transpose(Reshape(x))) as exporters write pixel_shuffle and its inverse -> DepthToSpace, SpaceToDepth
// Sound: these are the standard's own definitions of the two operators.
bool fuse_depth_to_space(Rewriter& rw, Node& outer) {
  const Node* transpose = rw.sole_producer(outer.input(0), Op::Transpose);
  const Node* inner = transpose ? rw.sole_producer(transpose->input(0), Op::Reshape) : nullptr;
  if (!inner || rw.rank(inner->input(0)) != 4 || rw.rank(inner->output()) != 6) return false;
  Value* data = inner->input(0);
  const Shape& x = *rw.shape(data);
  const Shape& split = *rw.shape(inner->output());
  const auto& result = rw.shape(outer.output());
  const auto permutation = permutation_behind(rw, transpose->output());
  if (!is_computable_float(rw.type(data)) || split[0] != x[0]) return false;

  const bool channels_first = permutation == Ints{0, 1, 4, 2, 5, 3} && rw.opset() >= 11;
  if (channels_first || permutation == Ints{0, 3, 4, 1, 5, 2}) {
    const Expr block = split[2], channels = split[channels_first ? 1 : 3];
    if (!block.is_constant() || block == 0 || split[channels_first ? 3 : 1] != block || split[4] != x[2] ||
        split[5] != x[3])
      return false;
    if (x[1] != channels * block * block || result != Shape{x[0], channels, x[2] * block, x[3] * block}) return false;
    Attributes attributes{{"blocksize", *block.constant()}};
    if (channels_first) attributes.emplace_back("mode", "CRD");
    return rw.replace(outer, rw.emit(Op::DepthToSpace, {data}, std::move(attributes)));
  }
  const Expr block = split[3];
  if (permutation != Ints{0, 3, 5, 1, 2, 4} || !block.is_constant() || block == 0 || split[5] != block ||
      split[1] != x[1])
    return false;
  if (split[2] * block != x[2] || split[4] * block != x[3]) return false;
  return result == Shape{x[0], x[1] * block * block, split[2], split[4]} &&
         rw.replace(outer, rw.emit(Op::SpaceToDepth, {data}, {{"blocksize", *block.constant()}}));
}

}  // namespace

Rules rules_for_transposes() {
  return {
      {"collapse-transposes",
       "Merges consecutive Transposes, and drops one that moves nothing",
       Exactness::bitwise,
       {Op::Transpose},
       collapse_transposes},
      {"reshape-unit-transposes",
       "Turns a Transpose that moves only axes of size 1 into a Reshape",
       Exactness::bitwise,
       {Op::Transpose},
       reshape_unit_transposes,
       Stage::finish},
      {"fuse-depth-to-space",
       "Recognises DepthToSpace and SpaceToDepth",
       Exactness::bitwise,
       {Op::Reshape},
       fuse_depth_to_space},
  };
}

}  // namespace onnxc::core
