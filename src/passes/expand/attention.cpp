// The operators of sequence models: attention, rotary positions, and the caches that go with them.
#include <cmath>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

// Repeats each head on axis 1 until there are `wanted`, a list of one. Unlike Reshape, Gather cannot misread a size 0.
Value* repeat_heads(Lowering& cx, Value* x, Value* wanted) {
  Value* heads = cx.size(x, 1);
  if (cx.fact(heads).elements && cx.fact(heads).elements == cx.fact(wanted).elements) return x;
  return cx.gather(x, cx.div(cx.iota(wanted), cx.div(wanted, heads)), 1);
}

Value* inverse_root(Lowering& cx, Value* size) {
  return cx.emit(Op::Reciprocal, {cx.emit(Op::Sqrt, {cx.cast(size, ElemType::float32)})});
}

// The mask as a term to add, with minus infinity for the keys past its end.
Value* mask_term(Lowering& cx, Value* keys) {
  Value* mask = cx.input(3);
  Value* never = cx.like(keys, -INFINITY);
  mask = cx.type_of(mask) == ElemType::boolean ? cx.where(mask, cx.like(keys, 0), never) : cx.as_type_of(mask, keys);
  const std::optional<Expr> covered = cx.dim(mask, -1), total = cx.dim(keys, 2);
  if (!covered || (total && proved_equal(*covered, *total)) || (cx.schema().since < 24 && *covered == Expr(1)))
    return mask;
  Value* missing = cx.sub(cx.size(keys, 2), cx.size(mask, -1));
  return cx.emit(Op::Pad, {mask, cx.concat({cx.ints(Ints(2 * cx.rank_of(mask) - 1, 0)), missing}, 0), never});
}

// What is added to the scores, or null.
Value* attention_bias(Lowering& cx, Value* queries, Value* keys) {
  Value* bias = cx.input(3) ? mask_term(cx, keys) : nullptr;
  const auto exclude = [&](Value* condition) {
    bias = cx.where(condition, cx.like(keys, -INFINITY), bias ? bias : cx.like(keys, 0));
  };
  Value* lengths = cx.input(6) ? cx.unsqueeze(cx.input(6), {1, 2, 3}) : nullptr;
  Value* key_position = cx.iota(cx.size(keys, 2));
  Value* position = cx.unsqueeze(cx.iota(cx.size(queries, 2)), {1});
  if (cx.input(4)) position = cx.add(position, cx.size(cx.input(4), 2));
  if (lengths && !cx.input(4)) position = cx.add(position, cx.sub(lengths, cx.size(queries, 2)));
  Value* ahead = cx.sub(key_position, position);
  const int64_t left = cx.integer("left_window_size", -1);
  const int64_t right = cx.integer("is_causal") != 0 ? 0 : cx.integer("right_window_size", -1);
  if (right >= 0) exclude(cx.less(cx.int64(right), ahead));
  if (left >= 0) exclude(cx.less(ahead, cx.int64(-left)));
  if (lengths) exclude(cx.emit(Op::Not, {cx.less(key_position, lengths)}));
  return bias;
}

Value* attention_weights(Lowering& cx, Value* scores, Value* bias) {
  const auto precision = static_cast<ElemType>(cx.integer("softmax_precision"));
  Value* weights =
      cx.emit(Op::Softmax, {precision == ElemType::undefined ? scores : cx.as_type(scores, precision)}, {{"axis", 3}});
  weights = cx.as_type_of(weights, scores);
  // A query that may see no key gives zeros. Causality alone always leaves it one.
  if (!cx.input(3) && !cx.input(6) && cx.integer("left_window_size", -1) < 0) return weights;
  const int rank = cx.rank_of(bias);
  Value* best = rank == 0 ? bias : cx.reduce(Op::ReduceMax, bias, {rank - 1}, true);
  return cx.where(cx.equal(best, cx.like(scores, -INFINITY)), cx.like(scores, 0), weights);
}

void attention(Lowering& cx) {
  const bool is_packed = cx.rank_of(cx.input(0)) == 3;
  const auto by_head = [&](int i, const char* count) {
    return is_packed ? cx.transpose(cx.split_axis(cx.input(i), 2, {cx.integer(count), -1}), {0, 2, 1, 3}) : cx.input(i);
  };
  Value* queries = cx.widened(by_head(0, "q_num_heads"));
  Value* present_keys = by_head(1, "kv_num_heads");
  Value* present_values = by_head(2, "kv_num_heads");
  if (cx.input(4)) present_keys = cx.concat({cx.input(4), present_keys}, 2);
  if (cx.input(5)) present_values = cx.concat({cx.input(5), present_values}, 2);
  Value* heads = cx.size(queries, 1);
  Value* keys = repeat_heads(cx, cx.widened(present_keys), heads);
  Value* values = repeat_heads(cx, cx.as_type_of(present_values, queries), heads);

  Value* scale = cx.attribute("scale") ? cx.like(queries, cx.real("scale"))
                                       : cx.as_type_of(inverse_root(cx, cx.size(queries, 3)), queries);
  Value* scaled = cx.mul(queries, scale);
  Values stages = {cx.emit(Op::MatMul, {scaled, cx.transpose(keys, {0, 1, 3, 2})})};
  Value* cap = cx.real("softcap") > 0 ? cx.like(queries, cx.real("softcap")) : nullptr;
  stages.push_back(cap ? cx.mul(cx.emit(Op::Tanh, {cx.div(stages.back(), cap)}), cap) : stages.back());
  Value* bias = attention_bias(cx, queries, keys);
  stages.push_back(bias ? cx.add(stages.back(), bias) : stages.back());
  stages.push_back(attention_weights(cx, stages.back(), bias));

  Value* y = cx.emit(Op::MatMul, {stages.back(), values});
  if (is_packed) y = cx.join_axes(cx.transpose(y, {0, 2, 1, 3}), 2, 2);
  const int64_t shown = cx.integer("qk_matmul_output_mode");
  if (shown < 0 || shown >= std::ssize(stages)) refuse("its qk_matmul_output_mode is unknown");
  cx.replace({cx.as_type_of(y, cx.input(0)), present_keys, present_values,
              cx.wants(3) ? cx.as_type_of(stages[shown], cx.input(0)) : nullptr});
}

void rotary_embedding(Lowering& cx) {
  const bool is_packed = cx.rank_of(cx.input(0)) == 3;
  Value* x = cx.widened(is_packed ? cx.split_axis(cx.input(0), 2, {cx.integer("num_heads"), -1}) : cx.input(0));
  const auto table = [&](int i) {
    Value* rows = cx.input(3) ? cx.gather(cx.input(i), cx.input(3), 0) : cx.input(i);
    return cx.unsqueeze(cx.widened(rows), {is_packed ? 2 : 1});
  };
  Value* cosine = table(1);
  Value* sine = table(2);
  const int64_t rotated = cx.integer("rotary_embedding_dim");
  const bool interleaved = cx.integer("interleaved") != 0;
  Value* end = rotated > 0 ? cx.ints({rotated}) : cx.size(x, 3);
  Value* half = cx.div(end, cx.ints({2}));
  const auto component = [&](int i) {
    if (interleaved) return cx.emit(Op::Slice, {x, cx.ints({i}), end, cx.ints({3}), cx.ints({2})});
    return i == 0 ? cx.slice_axis(x, 3, cx.ints({0}), half) : cx.slice_axis(x, 3, half, end);
  };
  const Values pair = {component(0), component(1)};
  const Values products = {cx.mul(cosine, pair[0]), cx.mul(sine, pair[1]), cx.mul(sine, pair[0]),
                           cx.mul(cosine, pair[1])};
  Values parts = {cx.sub(products[0], products[1]), cx.add(products[2], products[3])};
  if (interleaved)
    parts = {cx.join_axes(cx.concat({cx.unsqueeze(parts[0], {4}), cx.unsqueeze(parts[1], {4})}, 4), 3, 2)};
  if (rotated > 0) parts.push_back(cx.slice_axis(x, 3, end, cx.ints({INT64_MAX})));
  Value* y = cx.concat(std::move(parts), 3);
  cx.replace({cx.as_type_of(is_packed ? cx.join_axes(y, 2, 2) : y, cx.input(0))});
}

// The state is [batch, heads, key size, value size], and takes one token on each trip.
void linear_attention(Lowering& cx) {
  const int64_t query_heads = cx.integer("q_num_heads"), key_heads = cx.integer("kv_num_heads");
  const int64_t state_heads = cx.integer("v_num_heads") > 0 ? cx.integer("v_num_heads") : key_heads;
  const int64_t output_heads = std::max(query_heads, state_heads);
  const auto real = [&](int i) { return cx.as_type(cx.input(i), ElemType::float32); };
  Value* queries = cx.split_axis(real(0), 2, {query_heads, -1});
  Value* keys = cx.split_axis(real(1), 2, {key_heads, -1});
  Value* values = cx.split_axis(real(2), 2, {state_heads, -1});
  Value* decays = cx.input(4) ? cx.emit(Op::Exp, {cx.split_axis(real(4), 2, {state_heads, -1})}) : nullptr;
  Value* rates = cx.input(5) ? real(5) : nullptr;
  const Values state_shape = {cx.size(values, 0), cx.ints({state_heads}), cx.size(keys, 3), cx.size(values, 3)};
  Value* initial = cx.input(3) ? real(3) : cx.filled(state_shape, ElemType::float32);
  Value* length = cx.size(queries, 1);

  const auto step = [&](Value* trip, const Values& carried) {
    const auto token = [&](Value* all) { return cx.gather(all, trip, 1); };
    Value* state = decays ? cx.mul(carried[0], cx.unsqueeze(token(decays), {3})) : carried[0];
    Value* key = repeat_heads(cx, token(keys), cx.ints({state_heads}));
    Value* update = cx.unsqueeze(token(values), {2});
    if (rates) {
      update = cx.sub(update, cx.emit(Op::MatMul, {cx.unsqueeze(key, {2}), state}));
      update = cx.mul(update, cx.unsqueeze(token(rates), {2, 3}));
    }
    state = cx.add(state, cx.mul(cx.unsqueeze(key, {3}), update));
    Value* query = cx.unsqueeze(repeat_heads(cx, token(queries), cx.ints({output_heads})), {2});
    Values results = {state, cx.emit(Op::MatMul, {query, repeat_heads(cx, state, cx.ints({output_heads}))})};
    if (cx.wants(2)) results.push_back(state);
    return results;
  };
  const Values outputs = cx.loop(cx.squeeze(length, {0}), {initial}, cx.wants(2) ? 2 : 1, step);

  // After no trips, only a Reshape gives the stacked outputs their sizes.
  Value* y = cx.reshape_to(outputs[1], {length, state_shape[0], cx.mul(state_shape[3], cx.ints({output_heads}))});
  y = cx.transpose(y, {1, 0, 2});
  y = cx.mul(y, cx.real("scale") != 0 ? cx.like(y, cx.real("scale")) : inverse_root(cx, state_shape[2]));
  Value* stored = cx.input(cx.input(3) ? 3 : 0);
  Values results = {cx.as_type_of(y, cx.input(0)), cx.as_type_of(outputs[0], stored)};
  if (cx.wants(2)) {
    Value* states = cx.reshape_to(outputs[2], {length, cx.concat(state_shape, 0)});
    results.push_back(cx.as_type_of(cx.transpose(states, {1, 0, 2, 3, 4}), stored));
  }
  cx.replace(std::move(results));
}

void causal_conv_with_state(Lowering& cx) {
  Value* x = cx.input(0);
  const std::optional<int64_t> channels = cx.fixed_dim(cx.input(1), 0);
  if (!channels) refuse("its number of channels is not known");
  const int64_t dilation = cx.integer("dilation", 1);
  Value* history = cx.mul(cx.sub(cx.size(cx.input(1), 2), cx.ints({1})), cx.ints({dilation}));
  Value* past = cx.input(3) ? cx.widened(cx.input(3))
                            : cx.as_type_of(cx.filled({cx.sizes(x, 0, 2), history}, ElemType::float32), cx.widened(x));
  Value* all = cx.concat({past, cx.widened(x)}, 2);
  Value* length = cx.size(x, 2);
  // Conv cannot give an empty result, so where that may be asked it computes one position more.
  const bool may_be_empty = !proved_less(0, cx.dim(x, 2).value_or(0));
  Value* y = cx.emit(Op::Conv, {all, cx.widened(cx.input(1)), cx.input(2) ? cx.widened(cx.input(2)) : nullptr},
                     {{"dilations", Ints{dilation}}, {"group", *channels}, {"pads", Ints{0, may_be_empty ? 1 : 0}}});
  if (may_be_empty) y = cx.slice_axis(y, 2, cx.ints({0}), length);
  if (cx.text("activation") != "none") y = cx.mul(y, cx.emit(Op::Sigmoid, {y}));
  cx.replace({cx.as_type_of(y, x), cx.as_type_of(cx.slice_axis(all, 2, length, cx.ints({INT64_MAX})), x)});
}

// Each position of the result is picked from the cache followed by the update.
void tensor_scatter(Lowering& cx) {
  Value* cache = cx.input(0);
  const int rank = cx.rank_of(cache);
  const int64_t axis = cx.front_axis(cx.integer("axis"), cache);
  Value* capacity = cx.size(cache, axis);
  Value* position = cx.iota(capacity);
  if (axis + 1 < rank) position = cx.unsqueeze(position, axis_range(1, rank - axis));
  Value* offset = cx.input(2) ? cx.sub(position, cx.unsqueeze(cx.input(2), axis_range(1, rank))) : position;
  if (cx.text("mode") == "circular") offset = cx.emit(Op::Mod, {offset, capacity});
  Value* is_new = cx.emit(Op::And, {cx.less(cx.int64(-1), offset), cx.less(offset, cx.size(cx.input(1), axis))});
  Value* picks = cx.emit(Op::Expand, {cx.where(is_new, cx.add(offset, capacity), position), cx.sizes(cache)});
  cx.replace({cx.emit(Op::GatherElements, {cx.concat({cache, cx.input(1)}, axis), picks}, {{"axis", axis}})});
}

constexpr Expansion kAttentionExpansions[] = {
    {Op::Attention, attention},
    {Op::CausalConvWithState, causal_conv_with_state},
    {Op::LinearAttention, linear_attention},
    {Op::RotaryEmbedding, rotary_embedding},
    {Op::TensorScatter, tensor_scatter, ExpansionKind::equivalent},
};

}  // namespace

std::span<const Expansion> attention_expansions() { return kAttentionExpansions; }

}  // namespace onnxc::core
