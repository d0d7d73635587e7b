// An activation, moved from before a pool to after it.
#include <algorithm>

#include "rewrite/elementwise.h"
#include "rewrite/formula.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// the maximum of Gelu(x) over some axes -> the larger of Gelu(maximum of x) and Gelu(minimum of x)
// Sound: Gelu falls and then rises, so over any set of numbers it is largest at one of the two ends. The sum of
// magnitudes is at least the maximum, and is there to pass on a NaN, which a runtime's maximum over an axis may drop.
bool pool_before_gelu(Rewriter& rw, Node& pool) {
  constexpr int64_t kManyElements = 32;
  const Node* last = rw.type(pool.output()) == ElemType::float32 ? rw.sole_producer(pool.input(0)) : nullptr;
  const std::optional<WrittenGelu> written = last ? as_gelu(rw, *last) : std::nullopt;
  Value* x = written ? written->x : last && last->is(Op::Gelu) ? last->input(0) : nullptr;
  const int rank = x ? rw.rank(x).value_or(0) : 0;
  if (rank == 0 || !rw.same_shape(x, pool.input(0))) return false;
  const Ints axes =
      pool.is(Op::ReduceMax) ? axes_reduced_by(rw, pool).value_or(Ints()) : iota(std::max(rank - 2, 0), 2);
  Expr count = 1;
  for (const int64_t axis : axes) count = count * (*rw.shape(x))[axis];
  const std::vector<const Node*> gelu = elementwise_run(rw, x, pool.input(0));
  if (!proved_less_equal(kManyElements, count) || gelu.empty() || !tolerates_rounding(rw, pool)) return false;
  const auto over_axes = [&](Op op) { return rw.reduce(op, x, axes, true); };
  const Values ends{rw.emit(Op::Min, {over_axes(Op::ReduceMax), over_axes(Op::ReduceL1)}), over_axes(Op::ReduceMin)};
  Value* heights = repeat_run(rw, gelu, x, rw.concat(ends, axes.front()));
  Value* highest = rw.emit(Op::Max, rw.split(heights, axes.front(), {1, 1}));
  return rw.replace(pool, rw.rank(pool.output()) == rank ? highest : rw.squeeze(highest, axes));
}

}  // namespace

Rules rules_for_pools() {
  return {
      {"pool-before-gelu",
       "Applies Gelu only to the extremes of what a maximum is then taken of",
       Exactness::rounding,
       {Op::GlobalMaxPool, Op::ReduceMax},
       pool_before_gelu},
  };
}

}  // namespace onnxc::core
