// Computations that are a lookup in a constant table.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/elementwise.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// A table is read whole, so a vocabulary of real size is left on disk.
constexpr int64_t kMaxTableElements = 1 << 22;

struct OneHotRows {
  Value* indices;
  bool has_unit_axis;  // The indices end in an axis of size 1, where the positions go.
  bool wraps;          // Negative indices count from the end.
};

bool is_index_type(ElemType type) { return type == ElemType::int32 || type == ElemType::int64; }

// Cast(Equal(i, [0, 1, ..., depth - 1])).
std::optional<OneHotRows> compared_positions(const Rewriter& rw, const Node& cast, int64_t depth) {
  const Node* equal = rw.sole_producer(cast.input(0), Op::Equal);
  if (!equal) return std::nullopt;
  for (const auto& [indices, positions] : both_orders(*equal)) {
    const Tensor list = positions->constant();
    if (list && is_index_type(list.type()) && list.size() == depth && list.rank() > 0 && list.dims().back() == depth &&
        list.rank() <= rw.rank(indices) && constant_dim(rw, indices, -1) == 1 && list.to_ints() == iota(depth))
      return OneHotRows{indices, true, false};
  }
  return std::nullopt;
}

// For a value whose last axis, of size `depth`, holds zeros and at most a single 1.
std::optional<OneHotRows> as_one_hot(const Rewriter& rw, const Value* value, int64_t depth) {
  const Node* node = rw.sole_producer(value);
  if (node && node->is(Op::Cast)) {
    const Node* inner = rw.sole_producer(node->input(0), Op::OneHot);
    if (!inner) return compared_positions(rw, *node, depth);
    node = inner;
  }
  const Tensor levels = node && node->is(Op::OneHot) ? node->input(2)->constant() : Tensor();
  if (!levels || levels.type() == ElemType::string || levels.to_doubles() != std::vector<double>{0, 1})
    return std::nullopt;
  const int64_t axis = int_attribute(*node, "axis");
  if ((axis != -1 && axis != rw.rank(node->input(0))) || !is_index_type(rw.type(node->input(0))) ||
      constant_scalar(node->input(1)) != static_cast<double>(depth))
    return std::nullopt;
  return OneHotRows{node->input(0), false, true};
}

// The layer's result for each position, and last for none.
Tensor table_of_rows(const Node& product, const Tensor& weights) {
  const op::Gemm gemm(product);
  const ElemType type = weights.type();
  const int64_t width = weights.dims()[1];
  const std::vector<Tensor> parts{weights, Tensor::from_doubles(type, {1, width}, std::vector<double>(width))};
  Tensor table = combined(Op::Mul, concatenated(parts, 0), Tensor::scalar(type, gemm.alpha()));
  if (!product.input(2)) return table;
  const Tensor bias = combined(Op::Mul, product.input(2)->constant(), Tensor::scalar(type, gemm.beta()));
  return combined(Op::Add, table, bias.reshaped({bias.size()}));
}

// Where integers have no Clip, float serves: it holds the bounds exactly, and keeps the order of all else.
Value* clamped(Rewriter& rw, Value* indices, ClipBounds bounds) {
  const ElemType type = rw.type(indices);
  if (rw.can_use(Op::Clip, type)) return rw.clip(indices, type, bounds);
  return rw.cast(rw.clip(rw.cast(indices, ElemType::float32), ElemType::float32, bounds), type);
}

// MatMul(one-hot of i, W) + b -> Gather(W + b, i)
// Sound: the product adds one row of W to zeros, as all weights are finite. An index out of range selects nothing, so
// it is clamped to either side of the range, where both lead to the table's extra last row.
bool gather_one_hots(Rewriter& rw, Node& product) {
  if (!rw.sole_producer(product.input(0), Op::Cast) && !rw.sole_producer(product.input(0), Op::OneHot)) return false;
  const op::Gemm gemm(product);
  if (rw.type(product.output()) != ElemType::float32 || gemm.trans_a() || !as_layer(rw, product)) return false;
  Tensor weights = product.input(1)->constant();
  const int64_t depth = weights.dims()[gemm.trans_b() ? 1 : 0];
  const std::optional<OneHotRows> rows = as_one_hot(rw, product.input(0), depth);
  // Gather counts negative indices from the end since opset 11.
  if (!rows || rw.opset() < 11 || weights.size() > kMaxTableElements) return false;
  if (product.input(1)->use_count() > 1 && weights.byte_size() > rw.growth_limit())
    return rw.decline("the weights are shared, and a copy would grow the file");
  const std::vector<double> numbers = weights.to_doubles();
  if (!std::all_of(numbers.begin(), numbers.end(), [](double number) { return std::isfinite(number); }))
    return rw.decline("a weight that is not finite makes every row NaN");

  if (gemm.trans_b()) weights = transposed(weights, {1, 0});
  Value* indices = rows->has_unit_axis ? rw.squeeze(rows->indices, {*rw.rank(rows->indices) - 1}) : rows->indices;
  const int64_t lowest = rows->wraps ? -depth - 1 : -1;
  indices = clamped(rw, indices, {static_cast<double>(lowest), static_cast<double>(depth)});
  if (rows->wraps) {
    // Read from its front this list maps 0 to depth, and from its back -depth - 1 to -1.
    Ints row_of = iota(2 * depth + 1);
    for (int64_t& row : row_of) row %= depth + 1;
    indices = rw.gather(rw.ints(row_of), indices, 0);
  }
  return rw.replace(product, rw.gather(rw.constant(table_of_rows(product, weights)), indices, 0));
}

// No tensor if a constant varies from one looked-up row to the next, or would widen the rows.
Tensor apply_to_table(const std::vector<const Node*>& run, const Value* rows, const Tensor& table) {
  std::unordered_map<const Value*, Tensor> tables{{rows, table}};
  for (const Node* node : run) {
    std::vector<Tensor> operands;
    for (const Value* input : node->inputs()) {
      Tensor constant = input ? input->constant() : Tensor();
      if (constant && constant.size() == 1) constant = constant.reshaped({});
      if (constant && constant.rank() >= table.rank()) return {};
      operands.push_back(tables.contains(input) ? tables[input] : constant);
    }
    const auto results = evaluate(*node, operands, table.byte_size());
    if (!results || results->front().dims() != table.dims() || results->front().type() != table.type()) return {};
    tables[node->output()] = results->front();
  }
  return tables[run.back()->output()];
}

// f(Gather(table, i)) -> Gather(f(table), i), for an elementwise f with constant operands
// Sound: f treats each row alike, wherever it stands.
bool fold_into_tables(Rewriter& rw, Node& root) {
  if (rw.type(root.output()) != ElemType::float32) return false;
  const Node* gather = rw.producer(elementwise_source(rw, root.output()), Op::Gather);
  const Tensor table = gather ? gather->input(0)->constant() : Tensor();
  if (!table || table.type() != ElemType::float32 || table.size() > kMaxTableElements || axis_of(rw, *gather) != 0 ||
      gather->input(0)->use_count() > 1 || !rw.same_shape(gather->output(), root.output()))
    return false;
  const std::vector<const Node*> run = elementwise_run(rw, gather->output(), root.output());
  if (run.empty()) return false;
  if (!tolerates_rounding(rw, root, Arithmetic::plain)) return false;
  const Tensor result = apply_to_table(run, gather->output(), table);
  return result && rw.replace(root, rw.rebuild(*gather, {rw.constant(result), gather->input(1)}).output());
}

}  // namespace

Rules rules_for_lookups() {
  return {
      {"gather-one-hots",
       "Looks up a row of the weights instead of multiplying a one-hot vector by them",
       Exactness::rounding,
       {Op::MatMul, Op::Gemm},
       gather_one_hots},
      {"fold-into-tables",
       "Applies elementwise operators to a constant table instead of to the rows looked up in it",
       Exactness::rounding,
       is_elementwise,
       fold_into_tables,
       Stage::simplify,
       {Op::Gather}},
  };
}

}  // namespace onnxc::core
