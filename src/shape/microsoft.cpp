// Shape rules for the operators of com.microsoft that optimizers and quantizers write.
//
// An output that a rule gives no shape takes its declaration.
#include <algorithm>

#include "shape/rules.h"

namespace onnxc::core {
namespace {

void bias_split_gelu(ShapeContext& cx) {
  if (const Shape* input = cx.shape_of_min_rank(0, 1)) replace_last_axis(cx, floor_div(input->back(), 2));
}

void contributed_layer_normalization(ShapeContext& cx) {
  layer_normalization_shapes(cx);
  cx.set_type(cx.in(1).elem);
}

void skip_layer_normalization(ShapeContext& cx) {
  cx.copy_shape();
  for (const int i : {1, 2}) cx.set_type(ElemType::float32, i);
  cx.copy_shape(0, 3);
}

void embed_layer_normalization(ShapeContext& cx) {
  const Shape ids = cx.shape_of_rank(0, 2);
  const Expr hidden = cx.shape_of_rank(2, 2)[1];
  for (const int i : {0, 2}) {
    cx.set_type(cx.in(2).elem, i);
    cx.set_shape({ids[0], ids[1], hidden}, i);
  }
  cx.set_type(ElemType::int32, 1);
  cx.set_shape({ids[0]}, 1);
}

std::optional<Shape> fused_operand(ShapeContext& cx, int i, std::string_view batch_flag, std::string_view flag) {
  std::optional<Shape> dims = cx.in(i).shape;
  if (!dims || dims->size() < 2) return dims;
  if (cx.int_attribute(batch_flag, 0) != 0) std::rotate(dims->begin(), dims->begin() + 1, dims->end() - 1);
  if (cx.int_attribute(flag, 0) != 0) std::swap((*dims)[dims->size() - 2], dims->back());
  return dims;
}

void fused_matmul(ShapeContext& cx) {
  const auto a = fused_operand(cx, 0, "transBatchA", "transA"), b = fused_operand(cx, 1, "transBatchB", "transB");
  if (std::optional<Shape> result = matmul_shape(cx, a ? &*a : nullptr, b ? &*b : nullptr))
    cx.set_shape(std::move(*result));
}

void matmul_integer_to_float(ShapeContext& cx) {
  cx.set_type(cx.in(2).elem);
  fused_matmul(cx);
}

void matmul_of_packed_weights(ShapeContext& cx) { replace_last_axis(cx, cx.positive_attribute("N")); }
// Its weights are [N, K].
void matmul_of_bnb4_weights(ShapeContext& cx) {
  replace_last_axis(cx, cx.positive_attribute(cx.int_attribute("transB", 1) != 0 ? "N" : "K"));
}

void fused_gemm(ShapeContext& cx) { gemm_shape(cx, 1, 2); }
void fused_convolution(ShapeContext& cx) { convolution_shape(cx, 1); }

void quantized_gemm(ShapeContext& cx) {
  cx.set_type(cx.has(8) ? cx.in(8).elem : ElemType::float32);
  gemm_shape(cx, 3, 6);
}

void quantized_binary(ShapeContext& cx) {
  if (cx.shape(0) && cx.shape(3)) cx.set_shape(cx.broadcast_shapes(*cx.shape(0), *cx.shape(3)));
}

void quantized_where(ShapeContext& cx) {
  cx.set_type(cx.in(1).elem);
  if (!cx.shape(0) || !cx.shape(1) || !cx.shape(4)) return;
  cx.set_shape(cx.broadcast_shapes(cx.broadcast_shapes(*cx.shape(0), *cx.shape(1)), *cx.shape(4)));
}

void quantized_concat(ShapeContext& cx) {
  cx.set_type(cx.in(1).elem);
  std::vector<int> inputs;
  for (int i = 2; i < cx.input_count(); i += 3) inputs.push_back(i);
  concat_shape(cx, inputs);
}

void quantized_pool(ShapeContext& cx) {
  if (!cx.flag("channels_last")) pool_shape(cx);
}

void quantized_global_pool(ShapeContext& cx) {
  const Shape* input = cx.shape_of_min_rank(0, 2);
  if (!input) return;
  Shape result(input->size(), 1);
  const size_t channels = cx.flag("channels_last") ? input->size() - 1 : 1;
  result[0] = input->front();
  result[channels] = (*input)[channels];
  cx.set_shape(std::move(result));
}

void gather_block_quantized(ShapeContext& cx) {
  cx.set_type(cx.in(2).elem);
  const Shape* data = cx.shape_of_min_rank(0, 1);
  const Shape* indices = cx.shape(1);
  if (!data || !indices) return;
  const int axis = cx.axis(cx.int_attribute("gather_axis"), data->size());
  Shape tail = dims_between(*data, axis + 1, rank_of(*data));
  if (cx.in(0).elem == ElemType::uint8) {
    if (tail.empty()) return;
    tail.back() = tail.back() * (8 / cx.positive_attribute("bits", 4));
  }
  cx.set_shape(joined_dims(joined_dims(dims_between(*data, 0, axis), *indices), tail));
}

// Attention and QAttention, which project their input to queries, keys and values themselves.
void packed_attention(ShapeContext& cx, int past) {
  const Shape x = cx.shape_of_rank(0, 3);
  const Ints sizes = cx.ints_attribute("qkv_hidden_sizes");
  const Expr hidden = sizes.size() == 3 ? sizes[2] : floor_div(cx.shape_of_rank(1, 2)[1], 3);
  cx.set_shape({x[0], x[1], hidden});
  const int64_t heads = cx.positive_attribute("num_heads");
  const Expr before = cx.has(past) ? cx.shape_of_rank(past, 5)[3] : 0;
  const bool shared = cx.flag("past_present_share_buffer");
  cx.set_shape({2, x[0], heads, shared ? before : before + x[1], floor_div(hidden, heads)}, 1);
}

void fused_attention(ShapeContext& cx) { packed_attention(cx, 4); }

void quantized_attention(ShapeContext& cx) {
  for (const int i : {0, 1}) cx.set_type(cx.in(2).elem, i);
  packed_attention(cx, 8);
}

void multi_head_attention(ShapeContext& cx) {
  cx.set_type(ElemType::undefined, 3);
  const Shape* q = cx.shape(0);
  const Shape* v = cx.shape(2);
  if (q && q->size() == 5) return cx.set_shape({(*q)[0], (*q)[1], (*q)[2] * (*q)[4]});
  if (!q || q->size() != 3) return;
  if (!cx.has(2)) return cx.copy_shape();
  if (!v || (v->size() != 3 && v->size() != 4)) return;
  cx.set_shape({(*q)[0], (*q)[1], v->size() == 3 ? (*v)[2] : (*v)[1] * (*v)[3]});
  if (v->size() != 3 || cx.has(8)) return;
  const int64_t heads = cx.positive_attribute("num_heads");
  const Expr total = cx.has(6) ? cx.shape_of_rank(6, 4)[2] + (*v)[1] : (*v)[1];
  cx.set_shape({(*q)[0], heads, total, floor_div((*q)[2], heads)}, 1);
  cx.set_shape({(*q)[0], heads, total, floor_div((*v)[2], heads)}, 2);
}

void group_query_attention(ShapeContext& cx) {
  const int64_t heads = cx.positive_attribute("num_heads"), kv_heads = cx.positive_attribute("kv_num_heads");
  const Shape* q = cx.shape_of_min_rank(0, 1);
  // Without a key, the query holds all three.
  if (q) replace_last_axis(cx, cx.has(1) ? q->back() : floor_div(q->back(), Expr(heads) + 2 * Expr(kv_heads)) * heads);
  for (const int i : {1, 2}) {
    if (!cx.has(i + 2)) continue;
    Shape cache = cx.shape_of_rank(i + 2, 4);
    cache[2] = cx.unknown();  // The cache may be extended, or be written in place.
    cx.set_type(cx.in(i + 2).elem, i);
    cx.set_shape(std::move(cache), i);
  }
}

}  // namespace

void add_microsoft_shapes(ShapeRules& rules) {
  rules.add_microsoft(
      {"Gelu", "FastGelu", "QuickGelu", "BiasGelu", "BiasAdd", "BiasSoftmax", "GroupNorm", "MoE", "QMoE",
       "RotaryEmbedding", "Trilu", "Inverse", "QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"},
      same_shape);
  rules.add_microsoft({"BiasSplitGelu"}, bias_split_gelu);
  // Some runtimes have these in the standard domain, also in opsets that lack them.
  rules.add_foreign("", {"LayerNormalization", "SimplifiedLayerNormalization"}, contributed_layer_normalization);
  rules.add_foreign("",
                    {"Affine", "ImageScaler", "MeanVarianceNormalization", "ParametricSoftplus", "Scale", "ScaledTanh",
                     "ThresholdedRelu"},
                    same_shape);
  rules.add_microsoft({"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"}, skip_layer_normalization);
  rules.add_microsoft({"EmbedLayerNormalization"}, embed_layer_normalization);
  rules.add_microsoft({"FusedMatMul", "TransposeMatMul", "DynamicQuantizeMatMul"}, fused_matmul);
  rules.add_microsoft({"MatMulIntegerToFloat"}, matmul_integer_to_float);
  rules.add_microsoft({"MatMulNBits"}, matmul_of_packed_weights);
  rules.add_microsoft({"MatMulBnb4"}, matmul_of_bnb4_weights);
  rules.add_microsoft({"FusedGemm"}, fused_gemm);
  rules.add_microsoft({"FusedConv"}, fused_convolution);
  rules.add_microsoft({"QGemm"}, quantized_gemm);
  rules.add_microsoft({"QLinearAdd", "QLinearMul"}, quantized_binary);
  rules.add_microsoft({"QLinearWhere"}, quantized_where);
  rules.add_microsoft({"QLinearConcat"}, quantized_concat);
  rules.add_microsoft({"QLinearAveragePool"}, quantized_pool);
  rules.add_microsoft({"QLinearGlobalAveragePool"}, quantized_global_pool);
  rules.add_microsoft({"GatherBlockQuantized"}, gather_block_quantized);
  rules.add_microsoft({"DynamicQuantizeLSTM"}, recurrent_shapes);
  rules.add_microsoft({"Attention"}, fused_attention);
  rules.add_microsoft({"QAttention"}, quantized_attention);
  rules.add_microsoft({"MultiHeadAttention"}, multi_head_attention);
  rules.add_microsoft({"GroupQueryAttention"}, group_query_attention);
}

}  // namespace onnxc::core
