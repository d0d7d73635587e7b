// Matrix products.
#include <cmath>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

void gemm(Lowering& cx) {
  const auto times = [&](Value* x, float factor) {
    if (factor == 1) return x;
    if (is_integer(cx.fact(x).elem) && factor != std::trunc(factor)) refuse("it scales integers by a fraction");
    return cx.mul(x, cx.like(x, factor));
  };
  Value* a = cx.widened(cx.input(0));
  Value* b = cx.widened(cx.input(1));
  if (const int rank = cx.integer("transA") != 0 ? cx.rank_of(a) : 0; rank >= 2)
    a = cx.transpose(a, moving_axis(rank, rank - 1, rank - 2));
  if (cx.integer("transB") != 0) b = cx.transpose(b, {1, 0});
  Value* y = times(cx.emit(Op::MatMul, {a, b}), cx.real("alpha"));
  if (cx.input(2) && cx.real("beta") != 0) y = cx.add(y, times(cx.widened(cx.input(2)), cx.real("beta")));
  cx.replace({cx.as_type_of(y, cx.input(0))});
}

void grouped_matmul(Lowering& cx) {
  Value* weights = cx.gather(cx.input(1), cx.input(2), 0);
  if (cx.integer("transB") != 0) weights = cx.transpose(weights, {0, 1, 3, 2});
  Value* y = cx.squeeze(cx.emit(Op::MatMul, {cx.unsqueeze(cx.input(0), {1, 2}), weights}), {2});
  cx.replace({cx.input(3) ? cx.add(y, cx.gather(cx.input(3), cx.input(2), 0)) : y});
}

constexpr Expansion kProductExpansions[] = {
    {Op::Einsum, einsum_by_products, ExpansionKind::equivalent},
    {Op::Gemm, gemm},
    {Op::GroupedMatMul, grouped_matmul},
};

}  // namespace

std::span<const Expansion> product_expansions() { return kProductExpansions; }

}  // namespace onnxc::core
