// Rotary position embeddings, back into the RotaryEmbedding operator.
#include <algorithm>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

// Whether `rotated` is Concat(-second half of x, first half of x) on the last of four axes.
bool is_rotated_half(const Rewriter& rw, const Value* rotated, const Value* x, int64_t half) {
  const Node* concat = rw.sole_producer(rotated, Op::Concat);
  const Node* negation = concat && concat->input_count() == 2 && axis_of(rw, *concat) == 3
                             ? rw.producer(concat->input(0), Op::Neg)
                             : nullptr;
  const auto is_half = [&](const Value* value, int64_t first) {
    const std::optional<Selection> part = selection_behind(rw, value);
    return part && part->source == x && part->axis == 3 && part->stride.first == first && part->stride.count == half &&
           part->stride.step == 1;
  };
  return negation && is_half(negation->input(0), half) && is_half(concat->input(1), 0);
}

bool rows_have_equal_halves(const Tensor& table, int64_t half) {
  const Bytes bytes = table.bytes();
  const size_t length = half * bit_width(table.type()) / 8;
  for (size_t row = 0; row < bytes.view.size(); row += 2 * length) {
    if (std::memcmp(&bytes.view[row], &bytes.view[row + length], length) != 0) return false;
  }
  return true;
}

// The operator takes one angle for each pair, so the written form must provably use the same for both of its halves.
bool has_equal_halves(const Rewriter& rw, const Value* value, int64_t half) {
  constexpr int kMaxSteps = 10;
  for (int step = 0; step < kMaxSteps && constant_dim(rw, value, -1) == 2 * half; ++step) {
    if (const Tensor table = value->constant())
      return bit_width(table.type()) >= 8 && rows_have_equal_halves(table, half);
    const Node* node = rw.producer(value);
    if (!node || node->input_count() == 0) return false;
    if (node->is(Op::Concat))
      return node->input_count() == 2 && node->input(0) == node->input(1) &&
             constant_dim(rw, node->input(0), -1) == half;
    const bool by_scalar = node->is(Op::Mul) && constant_scalar(node->input(1));
    const bool picks_rows =
        (node->is(Op::Gather) && axis_of(rw, *node).value_or(INT32_MAX) < rw.rank(node->input(0)).value_or(0) - 1) ||
        (node->is(Op::Slice) && (!node->input(4) || uniform_value(rw, node->input(4)) == 1.0));
    if (!by_scalar && !picks_rows && !is_unary_elementwise(node->op()) && !is_reshape_like(node->op()) &&
        !node->is(Op::Expand))
      return false;
    value = node->input(0);
  }
  return false;
}

// Whether `angles` is [batch or 1, 1, sequence, width], leading ones optional.
bool is_angle_table(const Rewriter& rw, const Value* angles, const Value* x, int64_t half) {
  const int rank = rw.rank(angles).value_or(0);
  return rank >= 2 && broadcasts_into(rw, angles, x) && (rank == 2 || constant_dim(rw, angles, -3) == 1) &&
         has_equal_halves(rw, angles, half);
}

// [batch, sequence, half]: not every kernel broadcasts it. Layers that share a table share these nodes.
Value* as_cache(Rewriter& rw, Value* angles, Value* x, int64_t half) {
  Value* cache = rw.slice(angles, {{0}, {half}, {*rw.rank(angles) - 1}, {1}});
  if (rw.rank(angles) == 4) cache = rw.squeeze(cache, {1});
  return rw.emit(Op::Expand,
                 {cache, rw.concat({rw.gather(rw.emit(Op::Shape, {x}), rw.ints({0, 2}), 0), rw.ints({1})}, 0)});
}

// x * cos + Concat(-x2, x1) * sin -> RotaryEmbedding(x, cos, sin), with x1 and x2 the halves of x
// Sound: the operator's definition, when cos and sin repeat themselves in their second half.
bool fuse_rotary_embedding(Rewriter& rw, Node& add) {
  const int64_t width = rw.rank(add.output()) == 4 ? constant_dim(rw, add.output(), 3).value_or(0) : 0,
                half = width / 2;
  if (half == 0 || width % 2 != 0 || !is_common_float(rw.type(add.output()))) return false;
  for (const auto& [straight, turned] : both_orders(add)) {
    const Node *by_cos = rw.sole_producer(straight, Op::Mul), *by_sin = rw.sole_producer(turned, Op::Mul);
    if (!by_cos || !by_sin) return false;
    for (const auto& [x, cos] : both_orders(*by_cos)) {
      for (const auto& [rotated, sin] : both_orders(*by_sin)) {
        if (rw.rank(x) != 4 || constant_dim(rw, x, 3) != width || !is_rotated_half(rw, rotated, x, half)) continue;
        if (!rw.can_use(Op::RotaryEmbedding))
          return rw.decline("RotaryEmbedding needs opset 23 and a target that runs it");
        if (!is_angle_table(rw, cos, x, half) || !is_angle_table(rw, sin, x, half)) {
          return rw.decline("the angles are not proved to be the same for all heads and both halves");
        }
        if (!tolerates_rounding(rw, add, Arithmetic::plain)) return false;
        return rw.replace(add,
                          rw.emit(Op::RotaryEmbedding, {x, as_cache(rw, cos, x, half), as_cache(rw, sin, x, half)}));
      }
    }
  }
  return false;
}

// Concat(RotaryEmbedding(leading channels of x), the other channels) -> RotaryEmbedding(x, rotary_embedding_dim)
// Sound: with that attribute the operator copies the other channels.
bool widen_rotary_embedding(Rewriter& rw, Node& concat) {
  const Node* rotary = concat.input_count() == 2 ? rw.sole_producer(concat.input(0), Op::RotaryEmbedding) : nullptr;
  if (!rotary || rw.rank(concat.output()) != 4 || axis_of(rw, concat) != 3) return false;
  const std::optional<Selection> turned = selection_behind(rw, rotary->input(0)),
                                 rest = selection_behind(rw, concat.input(1));
  if (!turned || !rest || turned->source != rest->source || turned->axis != 3 || rest->axis != 3) return false;
  const int64_t count = turned->stride.count;
  if (count == 0 || turned->stride.first != 0 || turned->stride.step != 1 || rest->stride.first != count ||
      rest->stride.step != 1 || count + rest->stride.count != constant_dim(rw, turned->source, 3) ||
      rest->stride.count % 2 != 0)
    return false;
  Values inputs = rotary->inputs();
  inputs[0] = turned->source;
  const int64_t written = int_attribute(*rotary, "rotary_embedding_dim");
  return rw.replace(concat,
                    rw.rebuild(*rotary, inputs, {{"rotary_embedding_dim", written > 0 ? written : count}}).output());
}

}  // namespace

Rules rules_for_rotary() {
  return {
      {"fuse-rotary-embedding", "Recognises RotaryEmbedding", Exactness::rounding, {Op::Add}, fuse_rotary_embedding},
      {"widen-rotary-embedding",
       "Lets RotaryEmbedding pass on the channels that it does not turn",
       Exactness::bitwise,
       {Op::Concat},
       widen_rotary_embedding},
  };
}

}  // namespace onnxc::core
