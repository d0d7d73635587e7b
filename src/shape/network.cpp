// Shape rules for whole layers: normalization, recurrence and attention.
#include <algorithm>

#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void batch_normalization(ShapeContext& cx) {
  cx.copy_shape();
  for (int i = 1; i < cx.node().output_count(); ++i) cx.copy_shape(3, i);
  const Shape* x = cx.shape(0);
  for (int i = 1; x && x->size() > 1 && cx.flag("spatial") && i < 5; ++i) {
    const Shape* parameter = cx.shape(i);
    if (parameter) cx.require_equal(product(*parameter), (*x)[1], "as many parameters as channels");
  }
}

// An operand of Attention as [batch, heads, length, head size], also if it has its heads folded into the last axis.
Shape by_head(ShapeContext& cx, int i, int rank, std::string_view heads_attribute) {
  Shape dims = cx.shape_of_rank(i, rank);
  if (rank == 4) return dims;
  const int64_t heads = cx.positive_attribute(heads_attribute, 0);
  return {dims[0], heads, dims[1], floor_div(dims[2], heads)};
}

void attention(ShapeContext& cx) {
  cx.set_type(cx.in(2).elem, 2);
  const Shape* query = cx.shape(0);
  if (!query) return;
  const int rank = query->size() == 3 ? 3 : 4;
  const Shape q = by_head(cx, 0, rank, "q_num_heads");
  const Shape k = by_head(cx, 1, rank, "kv_num_heads"), v = by_head(cx, 2, rank, "kv_num_heads");
  const Expr total = cx.has(4) ? cx.shape_of_rank(4, 4)[2] + k[2] : k[2];
  cx.set_shape(rank == 4 ? Shape{q[0], q[1], q[2], v[3]} : Shape{q[0], q[2], q[1] * v[3]});
  cx.set_shape({k[0], k[1], total, k[3]}, 1);
  cx.set_shape({v[0], v[1], total, v[3]}, 2);
  cx.set_shape({q[0], q[1], q[2], total}, 3);
}

void linear_attention(ShapeContext& cx) {
  const Shape q = by_head(cx, 0, 3, "q_num_heads");
  const bool own_heads = cx.int_attribute("v_num_heads") > 0;
  const Shape v = by_head(cx, 2, 3, own_heads ? "v_num_heads" : "kv_num_heads");
  for (const int i : {1, 2}) cx.set_type(cx.in(cx.has(3) ? 3 : 0).elem, i);
  cx.set_shape({q[0], q[2], (own_heads ? v[1] : q[1]) * v[3]});
  cx.set_shape({q[0], v[1], q[3], v[3]}, 1);
  cx.set_shape({q[0], q[2], v[1], q[3], v[3]}, 2);
}

void causal_convolution(ShapeContext& cx) {
  const Shape x = cx.shape_of_rank(0, 3);
  cx.set_shape(x);
  cx.set_shape({x[0], x[1], (cx.shape_of_rank(1, 3)[2] - 1) * cx.positive_attribute("dilation")}, 1);
}

}  // namespace

void layer_normalization_shapes(ShapeContext& cx) {
  cx.copy_shape();
  for (int i = 1; i < cx.node().output_count(); ++i) cx.set_type(cx.type_attribute("stash_type", ElemType::float32), i);
  const Shape* x = cx.shape(0);
  if (!x) return;
  Shape statistics = *x;
  std::fill(statistics.begin() + cx.axis(cx.int_attribute("axis", -1), x->size()), statistics.end(), 1);
  for (int i = 1; i < cx.node().output_count(); ++i) cx.set_shape(statistics, i);
}

void recurrent_shapes(ShapeContext& cx) {
  const bool batch_first = cx.flag("layout");
  const Shape x = cx.shape_of_rank(0, 3);
  const Expr steps = x[batch_first ? 1 : 0], batch = x[batch_first ? 0 : 1];
  const Expr directions = cx.string_attribute("direction") == "bidirectional" ? 2 : 1;
  const Expr hidden = cx.attribute("hidden_size") ? cx.int_attribute("hidden_size") : cx.shape_of_rank(2, 3)[2];
  if (cx.op() != Op::Other)
    cx.require_equal(x[2], cx.shape_of_rank(1, 3)[2], "its input's features to match its weights");
  cx.set_shape(batch_first ? Shape{batch, steps, directions, hidden} : Shape{steps, directions, batch, hidden});
  for (const int i : {1, 2}) {
    cx.set_shape(batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden}, i);
  }
}

void add_network_shapes(ShapeRules& rules) {
  rules.add(Op::LinearAttention, linear_attention);
  rules.add(Op::CausalConvWithState, causal_convolution);
  rules.add(Op::BatchNormalization, batch_normalization);
  rules.add(Op::LayerNormalization, layer_normalization_shapes);
  rules.add({Op::InstanceNormalization, Op::GroupNormalization, Op::RMSNormalization, Op::MeanVarianceNormalization,
             Op::LRN, Op::RotaryEmbedding},
            same_shape);
  rules.add({Op::RNN, Op::GRU, Op::LSTM}, recurrent_shapes);
  rules.add(Op::Attention, attention);
}

}  // namespace onnxc::core
