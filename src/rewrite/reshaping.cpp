#include "rewrite/reshaping.h"

#include <algorithm>

#include "rewrite/match.h"

namespace onnxc::core {
namespace {

// The axes of `longer` to drop so as to leave `shorter`, if they are all 1.
std::optional<Ints> unit_axes_between(const Shape& longer, const Shape& shorter) {
  Ints axes;
  size_t matched = 0;
  for (size_t i = 0; i < longer.size(); ++i) {
    if (matched < shorter.size() && longer[i] == shorter[matched]) {
      ++matched;
    } else if (longer[i] == 1) {
      axes.push_back(static_cast<int64_t>(i));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

}  // namespace

std::optional<Ints> constant_target(const std::optional<Shape>& from, const Shape& to, int proved_free_axis) {
  Ints target;
  int free_axis = -1;
  for (size_t i = 0; i < to.size(); ++i) {
    if (to[i].constant().value_or(0) > 0) {
      target.push_back(*to[i].constant());
    } else if (from && i < from->size() && (*from)[i] == to[i]) {
      target.push_back(0);
    } else if (free_axis < 0) {
      free_axis = static_cast<int>(i);
      target.push_back(-1);
    } else {
      return std::nullopt;
    }
  }
  if (free_axis < 0 || free_axis == proved_free_axis) return target;
  for (size_t i = 0; i < to.size(); ++i) {
    if (target[i] == 0 && !is_positive(to[i])) return std::nullopt;
  }
  return target;
}

std::optional<int64_t> flatten_axis(const Shape& from, const Shape& to) {
  if (to.size() != 2) return std::nullopt;
  for (auto cut = from.begin(); cut != from.end(); ++cut) {
    if (product({from.begin(), cut}) == to[0] && product({cut, from.end()}) == to[1]) return cut - from.begin();
  }
  return std::nullopt;
}

std::optional<Reshaping> plan_reshaping(const Rewriter& rw, const std::optional<Shape>& from, const Shape& to,
                                        int proved_free_axis) {
  if (from) {
    if (*from == to) return Reshaping{Op::Identity, {}};
    if (auto axes = unit_axes_between(*from, to)) return Reshaping{Op::Squeeze, std::move(*axes)};
    if (auto axes = unit_axes_between(to, *from)) return Reshaping{Op::Unsqueeze, std::move(*axes)};
  }
  if (auto target = constant_target(from, to, proved_free_axis)) return Reshaping{Op::Reshape, std::move(*target)};
  if (!from || rw.opset() < 9) return std::nullopt;  // Flatten took only floats then.
  const std::optional<int64_t> axis = flatten_axis(*from, to);
  return axis ? std::optional(Reshaping{Op::Flatten, {*axis}}) : std::nullopt;
}

Value* emit_reshaping(Rewriter& rw, Value* data, const Reshaping& plan) {
  switch (plan.op) {
    case Op::Squeeze:
      return rw.squeeze(data, plan.list);
    case Op::Unsqueeze:
      return rw.unsqueeze(data, plan.list);
    case Op::Reshape:
      return rw.reshape(data, plan.list);
    case Op::Flatten:
      return rw.emit(Op::Flatten, {data}, {{"axis", plan.list.front()}});
    default:
      return data;
  }
}

int free_axis_of(const Rewriter& rw, const Node& node) {
  // Under allowzero, some runtimes accept a -1 beside a 0, so that proves nothing.
  if (!node.is(Op::Reshape) || op::Reshape(node).allow_zero()) return -1;
  const auto& target = rw.fact(node.input(1)).elements;
  if (!target) return -1;
  const auto found = std::find(target->begin(), target->end(), Expr(-1));
  return found == target->end() ? -1 : static_cast<int>(found - target->begin());
}

std::optional<int> axis_after_unit_reshape(const Shape& from, int axis, const Shape& to) {
  std::optional<int> found;
  for (int i = 0, j = 0;; ++i, ++j) {
    while (i < std::ssize(from) && from[i] == 1) ++i;
    while (j < std::ssize(to) && to[j] == 1) ++j;
    if (i == std::ssize(from) && j == std::ssize(to)) return found;
    if (i == std::ssize(from) || j == std::ssize(to) || from[i] != to[j]) return std::nullopt;
    if (i == axis) found = j;
  }
}

}  // namespace onnxc::core
