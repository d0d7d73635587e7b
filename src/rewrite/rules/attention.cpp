// Scaled dot-product attention, back into the Attention operator.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

const Ints kSwapSequenceAndHeads{0, 2, 1, 3};

struct AttentionParts {
  Value *query, *transposed_key, *value;
  Values masks;
  double scale = 1;
};

// Takes scalar factors off a value that nothing else reads.
Value* unscaled(const Rewriter& rw, Value* value, double& scale) {
  const Product product = rw.sole_producer(value) ? as_product(rw, value) : Product();
  if (product.factors.size() != 1) return value;
  scale *= product.coefficient;
  return product.factors.front();
}

// MatMul(q, k) * scale + masks.
bool read_scores(const Rewriter& rw, Value* scores, AttentionParts& parts) {
  constexpr size_t kMaxMasks = 2;
  if (const Node* add = rw.sole_producer(scores, Op::Add)) {
    for (const auto& [inner, mask] : both_orders(*add)) {
      AttentionParts masked = parts;
      masked.masks.push_back(mask);
      if (masked.masks.size() > kMaxMasks || !broadcasts_into(rw, mask, inner) || !read_scores(rw, inner, masked))
        continue;
      parts = masked;
      return true;
    }
    return false;
  }
  const Node* matmul = rw.sole_producer(unscaled(rw, scores, parts.scale), Op::MatMul);
  if (!matmul) return false;
  parts.query = unscaled(rw, matmul->input(0), parts.scale);
  parts.transposed_key = unscaled(rw, matmul->input(1), parts.scale);
  return true;
}

// The tensor whose heads a Gather repeats, and how often.
std::pair<Value*, int64_t> before_repeating_heads(const Rewriter& rw, Value* value) {
  const Node* gather = rw.producer(value, Op::Gather);
  const std::optional<Ints> indices =
      gather && axis_of(rw, *gather) == 1 ? constant_ints(gather->input(1)) : std::nullopt;
  const int64_t heads = indices ? constant_dim(rw, gather->input(0), 1).value_or(0) : 0;
  if (heads < 1 || rw.rank(gather->input(1)) != 1 || indices->empty() || std::ssize(*indices) % heads != 0)
    return {value, 1};
  const int64_t copies = std::ssize(*indices) / heads;
  for (int64_t i = 0; i < std::ssize(*indices); ++i) {
    if ((*indices)[i] != i / copies) return {value, 1};
  }
  return {gather->input(0), copies};
}

// A number that no element is below.
double lower_bound_of(const Rewriter& rw, const Value* mask, int depth = 0) {
  constexpr int kMaxDepth = 4;
  if (const Tensor tensor = mask->constant(); tensor && tensor.size() > 0) {
    const std::vector<double> numbers = tensor.to_doubles();
    return *std::min_element(numbers.begin(), numbers.end());
  }
  const Node* node = depth < kMaxDepth ? rw.producer(mask) : nullptr;
  const auto of = [&](int i) { return lower_bound_of(rw, node->input(i), depth + 1); };
  if (node && node->is(Op::Where)) return std::min(of(1), of(2));
  const bool moves =
      node && (node->is(Op::Slice) || node->is(Op::Expand) || node->is(Op::Unsqueeze) || node->is(Op::Reshape));
  return moves ? of(0) : -INFINITY;
}

// Some kernels give zeros for a row that is wholly the lowest float or -inf, where Softmax gives equal weights or NaN,
// and do not broadcast a mask's last two axes. Layers that share a mask share these few nodes.
Value* runnable_mask(Rewriter& rw, const AttentionParts& parts, Value* key) {
  Value* mask = parts.masks.front();
  if (parts.masks.size() > 1) mask = rw.emit(Op::Add, parts.masks);
  const double lowest = lower_bound_of(rw, mask);
  const int rank = *rw.rank(mask);
  if (!(lowest > -FLT_MAX)) mask = rw.emit(Op::Mul, {mask, rw.scalar(ElemType::float32, std::nextafter(1.0F, 0.0F))});
  if (!(lowest >= -FLT_MAX)) {
    Value* peak = rank == 0 ? mask : rw.reduce(Op::ReduceMax, mask, {rank - 1}, true);
    mask = rw.emit(Op::Add, {mask, rw.emit(Op::Mul, {peak, rw.scalar(ElemType::float32, 0)})});
  }
  const Shape lengths{(*rw.shape(parts.query))[2], (*rw.shape(key))[2]};
  if (rank >= 2 && std::equal(lengths.begin(), lengths.end(), rw.shape(mask)->end() - 2)) return mask;
  const auto length_of = [&](Value* heads) { return rw.emit(Op::Shape, {heads}, {{"start", 2}, {"end", 3}}); };
  return rw.emit(Op::Expand, {mask, rw.concat({length_of(parts.query), length_of(key)}, 0)});
}

// For the product of the weights and the values, in float32, with heads on the second of four axes.
std::optional<AttentionParts> as_attention(const Rewriter& rw, const Node& product) {
  const Node* softmax = rw.sole_producer(product.input(0), Op::Softmax);
  if (!softmax || rw.rank(softmax->input(0)) != 4 || axis_of(rw, *softmax) != 3) return std::nullopt;
  AttentionParts parts{nullptr, nullptr, product.input(1)};
  if (!read_scores(rw, softmax->input(0), parts) || rw.type(product.output()) != ElemType::float32) return std::nullopt;
  const bool has_heads = rw.rank(parts.query) == 4 && rw.rank(parts.transposed_key) == 4 && rw.rank(parts.value) == 4;
  const bool is_scaled_safely = parts.scale > 0 && obstacle_to_moving_factor(parts.scale, ElemType::float32).empty();
  return has_heads && is_scaled_safely ? std::optional(parts) : std::nullopt;
}

bool agree_on_batch_and_heads(const Rewriter& rw, const AttentionParts& parts) {
  const Shape &q = *rw.shape(parts.query), &k = *rw.shape(parts.transposed_key), &v = *rw.shape(parts.value);
  return q[0] == k[0] && q[0] == v[0] && q[1] == k[1] && q[1] == v[1];
}

// MatMul(Softmax(MatMul(q, Transpose(k)) * scale + mask), v) -> Attention(q, k, v, mask)
// Sound: the operator's definition, for operands that agree on batch and heads.
bool fuse_attention(Rewriter& rw, Node& root) {
  const std::optional<AttentionParts> found = as_attention(rw, root);
  if (!found) return false;
  const AttentionParts& parts = *found;
  if (!rw.can_use(Op::Attention)) return rw.decline("Attention needs opset 23 and a target that runs it");
  std::optional<Ints> key_order =
      rw.sole_producer(parts.transposed_key) ? permutation_behind(rw, parts.transposed_key) : std::nullopt;
  const Shape &q = *rw.shape(parts.query), &k = *rw.shape(parts.transposed_key), &v = *rw.shape(parts.value);
  if (!agree_on_batch_and_heads(rw, parts)) return rw.decline("batch or heads may be broadcast");
  const Shape sizes{q[0], q[1], q[2], q[3], k[3], v[3]};
  if (!std::all_of(sizes.begin(), sizes.end(), is_positive) && rw.target().avoids("empty-attention")) {
    return rw.decline("the target's Attention refuses empty inputs; --assume-nonempty rules them out");
  }
  if (!key_order || !tolerates_rounding(rw, root)) return false;

  Value* key = parts.transposed_key->producer()->input(0);
  std::swap((*key_order)[2], (*key_order)[3]);
  if (*key_order != iota(4)) key = rw.transpose(key, *key_order);
  Values inputs{parts.query, key, parts.value};
  if (!parts.masks.empty()) inputs.push_back(runnable_mask(rw, parts, inputs[1]));
  return rw.replace(root, rw.emit(Op::Attention, std::move(inputs), {{"scale", static_cast<float>(parts.scale)}}));
}

// Attention(q, repeated heads of k, repeated heads of v) -> Attention(q, k, v)
// Sound: the operator shares each key and value head among consecutive query heads. A cache would hold the copies.
bool share_attention_heads(Rewriter& rw, Node& attention) {
  if (attention.input(4) || attention.output_count() > 1 || rw.rank(attention.input(1)) != 4) return false;
  const auto [key, key_copies] = before_repeating_heads(rw, attention.input(1));
  const auto [value, value_copies] = before_repeating_heads(rw, attention.input(2));
  if (key_copies == 1 || key_copies != value_copies || attention.attribute("kv_num_heads")) return false;
  Values inputs = attention.inputs();
  inputs[1] = key;
  inputs[2] = value;
  return rw.set_inputs(attention, std::move(inputs));
}

// The [batch, sequence, hidden] tensor of which `heads` is the Transpose of the Reshape.
Value* before_splitting_heads(const Rewriter& rw, const Value* heads) {
  if (permutation_behind(rw, heads) != kSwapSequenceAndHeads) return nullptr;
  const Node* reshape = rw.producer(heads->producer()->input(0), Op::Reshape);
  if (!reshape || !rw.shape(heads)) return nullptr;
  const Shape& shape = *rw.shape(heads);
  return rw.shape(reshape->input(0)) == Shape{shape[0], shape[2], shape[1] * shape[3]} ? reshape->input(0) : nullptr;
}

// `heads` as [batch, sequence, hidden], without a Transpose. With `dry_run`, emits nothing and is null only if
// impossible.
Value* merged_heads(Rewriter& rw, Value* heads, bool dry_run) {
  const std::optional<int64_t> count = constant_dim(rw, heads, 1), width = constant_dim(rw, heads, 3);
  if (!count || !width) return nullptr;
  if (Value* merged = before_splitting_heads(rw, heads)) return merged;
  if (const Node* rotary = rw.sole_producer(heads, Op::RotaryEmbedding);
      rotary && !rw.producer(rotary->input(0), Op::RotaryEmbedding)) {
    Values inputs = rotary->inputs();
    inputs[0] = merged_heads(rw, inputs[0], dry_run);
    return !inputs[0] || dry_run ? inputs[0] : rw.rebuild(*rotary, inputs, {{"num_heads", *count}}).output();
  }
  const std::optional<Selection> part = heads->only_user() ? selection_behind(rw, heads) : std::nullopt;
  Value* packed =
      part && part->axis == 1 && part->stride.step == 1 ? before_splitting_heads(rw, part->source) : nullptr;
  return !packed || dry_run ? packed
                            : emit_selection(rw, {packed, 2, {part->stride.first * *width, *count * *width, 1}});
}

// Reshape(Transpose(Attention(heads of q, k and v))) -> Attention(q, k, v) on [batch, sequence, hidden]
// Sound: given the numbers of heads, the operator does the same reshapes and transposes.
bool fold_heads_into_attention(Rewriter& rw, Node& reshape) {
  if (!rw.sole_producer(reshape.input(0)) || permutation_behind(rw, reshape.input(0)) != kSwapSequenceAndHeads)
    return false;
  const Node* attention = rw.sole_producer(reshape.input(0)->producer()->input(0), Op::Attention);
  if (!attention || attention->input_count() > 4 || attention->output_count() > 1 || !rw.shape(attention->output()))
    return false;
  const Shape& heads = *rw.shape(attention->output());
  const auto& to = rw.shape(reshape.output());
  const auto plan =
      to ? plan_reshaping(rw, Shape{heads[0], heads[2], heads[1] * heads[3]}, *to, free_axis_of(rw, reshape))
         : std::nullopt;
  Values inputs = attention->inputs();
  if (!plan ||
      !std::all_of(inputs.begin(), inputs.begin() + 3, [&](Value* input) { return merged_heads(rw, input, true); }))
    return false;
  // ONNX's inference takes an unknown width for 0, and an input's declaration is not ours to improve.
  const Value* values = merged_heads(rw, inputs[2], true);
  const Type* declared = values->is_input() ? values->declared_type() : nullptr;
  if (declared && declared->dims && !declared->dims->empty() && declared->dims->back().size.value_or(-1) < 0)
    return rw.decline("the width of the values is not declared");
  const Attributes counts{{"q_num_heads", *constant_dim(rw, inputs[0], 1)},
                          {"kv_num_heads", *constant_dim(rw, inputs[1], 1)}};
  for (int i = 0; i < 3; ++i) inputs[i] = merged_heads(rw, inputs[i], false);
  return rw.replace(reshape, emit_reshaping(rw, rw.rebuild(*attention, inputs, counts).output(), *plan));
}

// The same for keys that are ready to be multiplied: [batch, heads, width, sequence].
Value* merged_key_heads(Rewriter& rw, const Value* transposed_key, bool dry_run) {
  const std::optional<Ints> order = permutation_behind(rw, transposed_key);
  if (order == Ints{0, 1, 3, 2}) return merged_heads(rw, transposed_key->producer()->input(0), dry_run);
  const Node* reshape =
      order == Ints{0, 2, 3, 1} ? rw.producer(transposed_key->producer()->input(0), Op::Reshape) : nullptr;
  const Shape& shape = *rw.shape(transposed_key);
  return reshape && rw.shape(reshape->input(0)) == Shape{shape[0], shape[3], shape[1] * shape[2]} ? reshape->input(0)
                                                                                                  : nullptr;
}

// the same, written out -> MultiHeadAttention(q, k, v, attention_bias = mask) of com.microsoft
// Sound: that operator's definition. It broadcasts a mask over batch and heads only, so the other axes are expanded.
bool fuse_contrib_attention(Rewriter& rw, Node& reshape) {
  const Node* transpose = rw.sole_producer(reshape.input(0), Op::Transpose);
  const Node* product = transpose ? rw.sole_producer(transpose->input(0), Op::MatMul) : nullptr;
  const std::optional<AttentionParts> parts = product ? as_attention(rw, *product) : std::nullopt;
  const OpName name{"com.microsoft", "MultiHeadAttention"};
  if (!parts || permutation_behind(rw, reshape.input(0)) != kSwapSequenceAndHeads || rw.opset() < 8 ||
      !runs(rw.target().support(name, 1, ElemType::float32)) || !agree_on_batch_and_heads(rw, *parts))
    return false;
  const Shape &q = *rw.shape(parts->query), &v = *rw.shape(parts->value);
  const auto& to = rw.shape(reshape.output());
  const auto plan =
      to ? plan_reshaping(rw, Shape{q[0], q[2], v[1] * v[3]}, *to, free_axis_of(rw, reshape)) : std::nullopt;
  if (!plan || !merged_heads(rw, parts->query, true) || !merged_heads(rw, parts->value, true) ||
      !merged_key_heads(rw, parts->transposed_key, true) || !is_positive(q[1] * q[3] * v[3]))
    return false;
  // With no keys the written form gives zeros.
  if (q[2] != v[2] && !is_positive(v[2])) return rw.decline("there may be queries but no keys");
  // It saves transposes and memory traffic, which shows on long sequences only.
  constexpr int64_t kLongSequence = 512;
  const Gain gain = proved_less_equal(kLongSequence, v[2]) ? Gain::likely : Gain::possible;
  if (!rw.chooses(cat(to_string(q[1]), " heads of ", to_string(q[3])), gain) || !tolerates_rounding(rw, reshape))
    return false;
  Values inputs{merged_heads(rw, parts->query, false), merged_key_heads(rw, parts->transposed_key, false),
                merged_heads(rw, parts->value, false)};
  if (!parts->masks.empty()) {
    const auto length_of = [&](Value* rows) { return rw.gather(rw.emit(Op::Shape, {rows}), rw.ints({1}), 0); };
    Value* mask = parts->masks.size() > 1 ? rw.emit(Op::Add, parts->masks) : parts->masks.front();
    mask = rw.emit(Op::Expand, {mask, rw.concat({rw.ints({1, 1}), length_of(inputs[0]), length_of(inputs[1])}, 0)});
    inputs.insert(inputs.end(), {nullptr, nullptr, mask});
  }
  const Attributes attributes{{"num_heads", *q[1].constant()}, {"scale", static_cast<float>(parts->scale)}};
  return rw.replace(reshape, emit_reshaping(rw, rw.emit_foreign(name, std::move(inputs), attributes), *plan));
}

// t[0], t[1], t[2] of t = Transpose(Reshape(x, [b, s, 3, h, d]), [2, 0, 3, 1, 4]) -> Split of the 3 h heads of x
// Sound: head j of part i is head i h + j.
bool split_packed_heads(Rewriter& rw, Node& transpose) {
  const Node* reshape = rw.sole_producer(transpose.input(0), Op::Reshape);
  if (!reshape || permutation_behind(rw, transpose.output()) != Ints{2, 0, 3, 1, 4} || !rw.shape(reshape->output()))
    return false;
  const Shape& packed = *rw.shape(reshape->output());
  const int64_t parts = packed[2].constant().value_or(0), heads = packed[3].constant().value_or(0);
  const std::vector<Node*> readers = readers_of(transpose.output(), Op::Gather, transpose.graph());
  const auto picks_part = [&](const Node* gather) {
    const double index = constant_scalar(gather->input(1)).value_or(-1);
    return int_attribute(*gather, "axis") == 0 && index >= 0 && index < static_cast<double>(parts) &&
           rw.rank(gather->input(1)) == 0;
  };
  if (heads < 1 || parts < 2 || parts > std::ssize(readers) || std::ssize(readers) != transpose.output()->use_count())
    return false;
  if (!std::all_of(readers.begin(), readers.end(), picks_part) || !is_common_float(rw.type(transpose.output())))
    return false;
  const auto plan = plan_reshaping(rw, rw.shape(reshape->input(0)), {packed[0], packed[1], parts * heads, packed[4]});
  if (!plan) return false;
  const Values results = rw.split(rw.transpose(emit_reshaping(rw, reshape->input(0), *plan), kSwapSequenceAndHeads), 1,
                                  Ints(parts, heads));
  for (Node* gather : readers) rw.replace(*gather, results[constant_ints(gather->input(1))->front()]);
  return true;
}

}  // namespace

Rules rules_for_attention() {
  return {
      {"fuse-attention",
       "Recognises Attention, with masks and grouped heads",
       Exactness::rounding,
       {Op::MatMul},
       fuse_attention},
      {"share-attention-heads",
       "Lets Attention share key and value heads instead of reading copies",
       Exactness::rounding,
       {Op::Attention},
       share_attention_heads},
      {"fuse-contrib-attention",
       "Recognises MultiHeadAttention of com.microsoft, for a target that has it",
       Exactness::rounding,
       {Op::Reshape},
       fuse_contrib_attention,
       Stage::finish},
      {"fold-heads-into-attention",
       "Lets Attention and RotaryEmbedding split and merge the heads themselves",
       Exactness::rounding,
       {Op::Reshape},
       fold_heads_into_attention},
      {"split-packed-heads",
       "Unpacks queries, keys and values with one Split",
       Exactness::bitwise,
       {Op::Transpose},
       split_packed_heads},
  };
}

}  // namespace onnxc::core
