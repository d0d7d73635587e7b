// MatMul and Gemm.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// MatMul(a, b) + c -> Gemm(a, b, c) for matrices, and the same for a Gemm without a bias
// Sound: Gemm's definition, given that c does not widen the product.
bool fuse_gemm(Rewriter& rw, Node& add) {
  if (!is_computable_float(rw.type(add.output())) || rw.rank(add.output()) != 2 || !rw.can_use(Op::Gemm)) return false;
  for (const auto& [product, bias] : both_orders(add)) {
    const Node* node = rw.sole_producer(product);
    if (!node || !(node->is(Op::MatMul) || (node->is(Op::Gemm) && !node->input(2)))) continue;
    if (rw.rank(node->input(0)) != 2 || rw.rank(node->input(1)) != 2) continue;
    if (!broadcasts_into(rw, bias, product)) return rw.decline("the addend may widen the product");
    // A quantized MatMul is found by the pattern of its own inputs and output.
    if (rw.producer(node->input(1), Op::DequantizeLinear)) return rw.decline("the product is quantized");
    Attributes attributes = node->attributes();
    std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "beta"; });
    return rw.replace(add, rw.emit(Op::Gemm, {node->input(0), node->input(1), bias}, std::move(attributes)));
  }
  return false;
}

// Gemm(a, b, c) * s -> Gemm(a, b, c) with alpha and beta times s, where the weights cannot take the factor
// Sound: Gemm's definition.
bool fold_scales_into_gemm(Rewriter& rw, Node& root) {
  const std::optional<ConstantOperand> operands = constant_operand(root);
  const Node* gemm = operands ? rw.sole_producer(operands->variable, Op::Gemm) : nullptr;
  const auto scalar = gemm ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
  if (!scalar || rw.type(root.output()) != ElemType::float32 || rw.producer(gemm->input(1), Op::DequantizeLinear))
    return false;
  const double factor = root.is(Op::Div) ? 1 / *scalar : *scalar;
  std::string_view obstacle = obstacle_to_moving_factor(factor, ElemType::float32);
  if (const Tensor bias = gemm->input(2) ? gemm->input(2)->constant() : Tensor(); bias && obstacle.empty())
    obstacle = obstacle_to_changing_bias(bias.to_doubles(), {nullptr, {factor}, {}}, ElemType::float32);
  if (!obstacle.empty()) return rw.decline(obstacle);
  if (!tolerates_rounding(rw, root)) return false;

  const auto scaled = [&](const char* name) {
    return Attribute(name, static_cast<float>(gemm->float_attribute(name, 1) * factor));
  };
  return rw.replace(root, rw.rebuild(*gemm, gemm->inputs(), {scaled("alpha"), scaled("beta")}).output());
}

// The x of a reshape that keeps the last `kept` axes.
Value* under_batch_reshape(const Rewriter& rw, const Value* value, int kept) {
  const Node* reshape = rw.producer(value);
  if (!reshape || !is_reshape_like(reshape->op()) || rw.rank(value) < kept || rw.rank(reshape->input(0)) < kept)
    return nullptr;
  const Shape& to = *rw.shape(value);
  return std::equal(to.end() - kept, to.end(), rw.shape(reshape->input(0))->end() - kept) ? reshape->input(0) : nullptr;
}

// Reshape(Gemm(Reshape(x, [-1, k]), W, b), [..., n]) -> MatMul(x, W) + b
// Sound: MatMul treats leading axes as rows. The result is not reshaped again if its leading axes are those of x.
bool unflatten_products(Rewriter& rw, Node& outer) {
  const Node* product = rw.sole_producer(outer.input(0));
  if (!product || !(product->is(Op::Gemm) || product->is(Op::MatMul)) || rw.rank(product->input(1)) != 2) return false;
  Value* x = under_batch_reshape(rw, product->input(0), 1);
  if (!x || !under_batch_reshape(rw, outer.output(), 1) || op::Gemm(*product).trans_a()) return false;
  if (op::Gemm(*product).alpha() != 1 || op::Gemm(*product).beta() != 1) return false;
  Value *weights = product->input(1), *bias = product->input(2);
  const Shape &from = *rw.shape(x), &to = *rw.shape(outer.output());
  const bool same_rows = from.size() == to.size() && std::equal(from.begin(), from.end() - 1, to.begin());
  // A target with a 0 could copy another dimension from the new result.
  const bool target_stands = outer.is(Op::Reshape) && op::Reshape(outer).allow_zero();
  if ((bias && rw.rank(bias).value_or(2) > 1) || (!same_rows && (bias || !target_stands))) return false;
  if (rw.producer(weights, Op::DequantizeLinear)) return false;
  if (op::Gemm(*product).trans_b()) {
    if (!weights->constant() || weights->use_count() > 1) return false;
    weights = rw.constant(transposed(weights->constant(), {1, 0}));
  }
  Value* result = rw.emit(Op::MatMul, {x, weights});
  if (bias) result = rw.emit(Op::Add, {result, bias});
  return same_rows ? rw.replace(outer, result) : rw.set_input(outer, 0, result);
}

// Reshape(MatMul(Reshape(a), Reshape(b))), which only merge and split the batch axes -> MatMul(a, b)
// Sound: a and b have the same batch axes, so the same matrices are paired.
bool unflatten_batches(Rewriter& rw, Node& outer) {
  const Node* matmul = rw.sole_producer(outer.input(0), Op::MatMul);
  Value* a = matmul ? under_batch_reshape(rw, matmul->input(0), 2) : nullptr;
  Value* b = a ? under_batch_reshape(rw, matmul->input(1), 2) : nullptr;
  if (!b || !under_batch_reshape(rw, outer.output(), 2)) return false;
  const auto batch = [&](const Value* value) { return Shape(rw.shape(value)->begin(), rw.shape(value)->end() - 2); };
  if (batch(a) != batch(b) || batch(a) != batch(outer.output()) || batch(matmul->input(0)) != batch(matmul->input(1)))
    return false;
  return rw.replace(outer, rw.emit(Op::MatMul, {a, b}));
}

// reshape(MatMul(v as one row, b)), which drops that row's axis again -> MatMul(v, b)
// Sound: MatMul does both reshapes itself for an operand of rank 1.
bool multiply_vectors(Rewriter& rw, Node& outer) {
  const Node* matmul = rw.sole_producer(outer.input(0), Op::MatMul);
  Value* vector = matmul && rw.rank(matmul->input(0)) == 2 ? under_batch_reshape(rw, matmul->input(0), 1) : nullptr;
  if (!vector || rw.rank(vector) != 1 || constant_dim(rw, matmul->input(0), 0) != 1 || rw.rank(matmul->input(1)) < 2 ||
      rw.producer(matmul->input(1), Op::DequantizeLinear))
    return false;
  Shape shape = *rw.shape(matmul->input(1));
  shape.erase(shape.end() - 2);
  return rw.shape(outer.output()) == shape && rw.replace(outer, rw.emit(Op::MatMul, {vector, matmul->input(1)}));
}

// MatMul(a * s, b * t) -> MatMul(a * (s t), b)
// Sound: the product is linear in each operand. In float16 the split keeps the operands in range, so it stays.
bool merge_operand_scales(Rewriter& rw, Node& matmul) {
  const auto scaled = [&](int i) {
    const bool scales = rw.sole_producer(matmul.input(i), Op::Mul) || rw.sole_producer(matmul.input(i), Op::Div);
    return scales ? as_product(rw, matmul.input(i)) : Product();
  };
  const Product a = scaled(0), b = a.factors.size() == 1 ? scaled(1) : Product();
  const ElemType type = rw.type(matmul.output());
  if (b.factors.size() != 1 || b.factors[0] == matmul.input(1) || a.factors[0] == matmul.input(0)) return false;
  const double both = a.coefficient * b.coefficient;
  if (type != ElemType::float32 && type != ElemType::float64) return false;
  for (const double factor : {b.coefficient, both}) {
    if (const auto obstacle = obstacle_to_moving_factor(factor, type); !obstacle.empty()) return rw.decline(obstacle);
  }
  if (!tolerates_rounding(rw, matmul)) return false;

  return rw.replace(
      matmul, rw.rebuild(matmul, {rw.emit(Op::Mul, {a.factors[0], rw.scalar(type, both)}), b.factors[0]}).output());
}

// Einsum("bij,jk->bik"), or with the same batch axes on both operands -> MatMul, which other rules know
// Sound: that is MatMul's definition.
bool multiply_einsums(Rewriter& rw, Node& einsum) {
  const std::optional<EinsumEquation> equation = op::Einsum(einsum).equation();
  if (!equation || equation->operands.size() != 2 || equation->is_implicit || equation->has_ellipsis() ||
      !is_computable_float(rw.type(einsum.output())))
    return false;
  const std::string &left = equation->operands[0], &right = equation->operands[1];
  if (left.size() < 2 || right.size() < 2) return false;
  const std::string batch = left.substr(0, left.size() - 2), summed_and_new{left.back(), right.back()};
  std::string letters = left + right.back();
  std::sort(letters.begin(), letters.end());
  if (std::adjacent_find(letters.begin(), letters.end()) != letters.end() ||
      (right != summed_and_new && right != batch + summed_and_new))
    return false;
  // Einsum stretches a summed axis of size 1; MatMul does not.
  const auto &a = rw.shape(einsum.input(0)), &b = rw.shape(einsum.input(1));
  if (!a || !b || a->size() != left.size() || b->size() != right.size() || a->back() != b->end()[-2]) return false;
  return equation->result == left.substr(0, left.size() - 1) + right.back() &&
         rw.replace(einsum, rw.emit(Op::MatMul, einsum.inputs()));
}

}  // namespace

Rules rules_for_matmuls() {
  return {
      {"fuse-gemm",
       "Merges MatMul and Add into Gemm, where that needs no Reshape",
       Exactness::rounding,
       {Op::Add},
       fuse_gemm},
      {"fold-scales-into-gemm",
       "Moves a scalar factor into the alpha and beta of a Gemm",
       Exactness::rounding,
       {Op::Mul, Op::Div},
       fold_scales_into_gemm,
       Stage::finish},
      {"unflatten-products", "Drops the Reshapes around a Gemm or MatMul that only flatten its rows",
       Exactness::rounding, is_reshape_like, unflatten_products},
      {"unflatten-batches", "Drops the Reshapes around a MatMul that only flatten its batch axes", Exactness::rounding,
       is_reshape_like, unflatten_batches},
      {"multiply-vectors", "Drops the Reshapes around a MatMul that only make a vector a row", Exactness::rounding,
       is_reshape_like, multiply_vectors},
      {"merge-operand-scales",
       "Scales one operand of a MatMul instead of both",
       Exactness::rounding,
       {Op::MatMul},
       merge_operand_scales},
      {"multiply-einsums",
       "Writes an Einsum that is a matrix product as MatMul",
       Exactness::rounding,
       {Op::Einsum},
       multiply_einsums},
  };
}

}  // namespace onnxc::core
