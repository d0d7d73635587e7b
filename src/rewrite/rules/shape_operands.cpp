// Operands that give a shape or a position, rewritten so that less of them is computed at run time.
#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/materialize.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

using Entries = Exprs;

// The target with each entry that repeats the input's dimension as 0, and one more as -1 where that is safe.
std::optional<Entries> least_dynamic_target(const Rewriter& rw, const Node& reshape, const Shape& to) {
  const auto& from = rw.shape(reshape.input(0));
  std::optional<Entries> target = rw.fact(reshape.input(1)).elements;
  if (!target || target->size() != to.size()) return std::nullopt;
  const bool zero_is_literal = op::Reshape(reshape).allow_zero();
  for (size_t i = 0; i < to.size(); ++i) {
    Expr& entry = (*target)[i];
    if (to[i].constant().value_or(0) > 0) {
      entry = to[i];
    } else if (from && i < from->size() && (*from)[i] == to[i]) {
      entry = 0;
    } else if (zero_is_literal && !proved_different(entry, 0)) {
      return std::nullopt;
    }
  }
  const auto may_be_negative = [](Expr entry) { return !proved_less_equal(0, entry); };
  if (zero_is_literal && std::any_of(target->begin(), target->end(), may_be_negative)) {
    for (size_t i = 0; i < to.size(); ++i) {
      if ((*target)[i] == 0 && !is_positive(to[i])) return std::nullopt;
    }
  }
  if (std::none_of(target->begin(), target->end(), may_be_negative) && std::all_of(to.begin(), to.end(), is_positive)) {
    const auto last = std::find_if(target->rbegin(), target->rend(), [](Expr entry) { return !entry.is_constant(); });
    if (last != target->rend()) *last = -1;
  }
  return target;
}

// Reshape(x, computed) -> Reshape(x, constant), or a target that is cheaper to compute
// Sound: the new target is proved to give the inferred shape, also when a dimension is 0.
bool fold_reshape_targets(Rewriter& rw, Node& reshape) {
  const auto& to = rw.shape(reshape.output());
  if (reshape.input(1)->constant() || !to) return false;
  Value* data = reshape.input(0);
  if (const auto plan = plan_reshaping(rw, rw.shape(data), *to, free_axis_of(rw, reshape))) {
    return rw.replace(reshape, emit_reshaping(rw, data, *plan));
  }
  const std::optional<Entries> target = least_dynamic_target(rw, reshape, *to);
  Value* cheaper = target ? materialize_if_cheaper(rw, *target, reshape.input(1), false) : nullptr;
  if (!cheaper) return rw.decline("several dimensions are known only at run time, or one beside a -1 may be 0");
  return rw.replace(reshape, rw.emit(Op::Reshape, {data, cheaper}));
}

// Expand(x, computed) -> the same with 1 for each dimension that x has already
// Sound: broadcasting against 1 keeps a dimension.
bool fold_expand_targets(Rewriter& rw, Node& expand) {
  const auto& from = rw.shape(expand.input(0));
  const auto& to = rw.shape(expand.output());
  std::optional<Entries> target = rw.fact(expand.input(1)).elements;
  if (expand.input(1)->constant() || !from || !to || !target || target->size() > to->size()) return false;
  for (size_t back = 1; back <= target->size(); ++back) {
    const Expr size = (*to)[to->size() - back];
    Expr& entry = (*target)[target->size() - back];
    if (back <= from->size() && (*from)[from->size() - back] == size) {
      entry = 1;
    } else if (size.is_constant()) {
      entry = size;
    }
  }
  if (const auto numbers = constants_of(*target)) return rw.set_input(expand, 1, rw.ints(*numbers));
  while (from->size() == to->size() && target->front() == 1) target->erase(target->begin());
  Value* cheaper = materialize_if_cheaper(rw, *target, expand.input(1), false);
  return cheaper && rw.set_input(expand, 1, cheaper);
}

// The constant that means the same as `bound` on an axis of `size`, going forwards.
std::optional<int64_t> constant_bound(Expr bound, Expr size) {
  if (bound.is_constant()) return bound.constant();
  if (proved_less_equal(size, bound)) return INT64_MAX;
  const std::optional<int64_t> from_end = (bound - size).constant();
  return from_end && proved_less_equal(0, bound) ? from_end : std::nullopt;
}

// x[a : n - 1], with n the length of that axis -> x[a : -1]
// Sound: bounds clamp to the length, and negative ones count from it.
bool fold_slice_bounds(Rewriter& rw, Node& slice) {
  const auto& shape = rw.shape(slice.input(0));
  if (!shape || !slice.input(2) || (slice.input(4) && uniform_value(rw, slice.input(4)).value_or(0) <= 0)) return false;
  for (const int operand : {1, 2}) {
    std::optional<Entries> bounds = rw.fact(slice.input(operand)).elements;
    if (slice.input(operand)->constant() || !bounds || rw.type(slice.input(operand)) != ElemType::int64) continue;
    std::optional<Ints> axes = slice.input(3) ? constant_ints(slice.input(3)) : iota(std::ssize(*bounds));
    if (axes) axes = normalize_axes(*axes, static_cast<int>(shape->size()));
    if (!axes || axes->size() != bounds->size()) continue;
    for (size_t i = 0; i < axes->size(); ++i) {
      if (const auto number = constant_bound((*bounds)[i], (*shape)[(*axes)[i]])) (*bounds)[i] = *number;
    }
    if (const auto numbers = constants_of(*bounds)) return rw.set_input(slice, operand, rw.ints(*numbers));
  }
  return false;
}

}  // namespace

Rules rules_for_shape_operands() {
  return {
      {"fold-reshape-targets",
       "Turns a computed Reshape target into a constant with 0 and -1",
       Exactness::bitwise,
       {Op::Reshape},
       fold_reshape_targets},
      {"fold-expand-targets",
       "Drops from an Expand's target the dimensions that its input has",
       Exactness::bitwise,
       {Op::Expand},
       fold_expand_targets},
      {"fold-slice-bounds",
       "Counts a computed Slice bound from the end of its axis",
       Exactness::bitwise,
       {Op::Slice},
       fold_slice_bounds},
  };
}

}  // namespace onnxc::core
