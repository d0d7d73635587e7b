// Shape rules for operators that rearrange or repeat all of a tensor.
#include <algorithm>
#include <numeric>

#include "shape/algebra.h"
#include "shape/rules.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void set_shape_keeping_elements(ShapeContext& cx, Shape shape) {
  cx.set_shape(std::move(shape));
  if (const Exprs* elements = cx.elements(0)) cx.set_elements(*elements);
}

// Removes from both the dimensions that they share and that are not 0, so that products stay small.
void cancel_common_dims(Shape& a, Shape& b, bool all_nonzero) {
  erase_if(a, [&](Expr dim) {
    const auto match = std::find(b.begin(), b.end(), dim);
    if (match == b.end() || (!all_nonzero && bounds(dim).low < 1)) return false;
    b.erase(match);
    return true;
  });
}

// The size that a Reshape's entry gives its axis, if the entry is not -1.
Expr entry_size(ShapeContext& cx, Expr entry, int axis) {
  if (cx.flag("allowzero") || bounds(entry).low >= 1) return entry;
  const Shape* input = cx.shape(0);
  if (!input) return nonzero_or(entry, cx.unknown());
  if (axis < rank_of(*input)) return nonzero_or(entry, (*input)[axis]);
  if (entry == 0) {
    cx.fail(cat("entry ", axis, " of Reshape's target is 0, which copies an axis that a tensor of rank ", input->size(),
                " lacks"),
            "set allowzero = 1 for an empty axis");
  }
  cx.assume(entry, at_least(1));
  return entry;
}

// The position of the -1, if the target is known to have one.
std::optional<int> wildcard_of(ShapeContext& cx, const Exprs& target) {
  std::optional<int> wildcard;
  for (int i = 0; i < rank_of(target); ++i) {
    if (bounds(target[i]).high < -1) {
      cx.fail(cat("entry ", i, " of Reshape's target is ", to_string(target[i])), "entries must be -1 or more");
    }
    if (target[i] != -1) continue;
    if (wildcard) cx.fail("Reshape's target has more than one -1", "only one size can be left to be worked out");
    wildcard = i;
  }
  return wildcard;
}

// A Reshape fails if the sizes beside its -1 multiply to 0, so here they do not. But with allowzero, some runtimes go
// on and picks a size, where the standard leaves it undefined: that run must stay possible, and any size will do.
void fill_wildcard(ShapeContext& cx, Shape& result, int wildcard) {
  Shape others = result;
  others.erase(others.begin() + wildcard);
  const int64_t least = cx.flag("allowzero") ? 0 : 1;
  for (const Expr dim : others) cx.assume(dim, at_least(least));
  for (Expr& dim : others) dim = simplest(dim);
  if (least == 1 && std::ranges::count(others, Expr(0)) > 0)
    cx.fail("Reshape cannot work out a -1 beside a size of 0", "any size would fit");
  const Shape* input = cx.shape(0);
  if (!input || std::find(others.begin(), others.end(), 0) != others.end()) {
    result[wildcard] = cx.unknown();
    return;
  }
  Shape dims = *input;
  const Shape all_others = others;
  cancel_common_dims(dims, others, true);
  const Expr count = product(dims), divisor = product(others);
  if (count.is_constant() && divisor.is_constant() && count != INT64_MAX && floor_mod(count, divisor) != 0) {
    cx.fail(cat("Reshape cannot divide ", to_string(product(*input)), " elements by ", to_string(product(all_others))),
            "the sizes beside the -1 must divide the number of elements");
  }
  const bool may_divide_by_zero = least == 0 && !exact_div(count, divisor);
  result[wildcard] =
      count == INT64_MAX ? cx.unknown() : floor_div(count, may_divide_by_zero ? maximum(divisor, 1) : divisor);
}

void require_same_count(ShapeContext& cx, const Shape& input, Shape result) {
  for (Expr& dim : result) dim = simplest(dim);
  Shape dims = input, target = result;
  cancel_common_dims(dims, target, false);
  const Expr before = product(dims), after = product(target);
  if (before == after) return;
  if (proved_different(before, after)) {
    cx.fail(cat("Reshape cannot turn ", to_string(product(input)), " elements into ", to_string(product(result))),
            "the number of elements must stay the same");
  }
  // 3*n == 4*n holds for n = 0, but is far more likely a mistake than something to build on.
  const Expr difference = before - after;
  if (difference.is_constant() || difference.offset() != 0 || difference.terms()->terms.size() > 1) {
    cx.assume_equal(before, after);
  }
}

void reshape(ShapeContext& cx) {
  if (const Shape* list = cx.shape(1); list && list->size() != 1) cx.shape_of_rank(1, 1);
  const std::optional<Exprs> target = cx.list(1, "shape");
  if (!target || target->size() > kMaxRank) return;
  const std::optional<int> wildcard = wildcard_of(cx, *target);
  Shape result = *target;
  Ints doubtful;  // Entries that may or may not be -1.
  for (int i = 0; i < rank_of(result); ++i) {
    if (i == wildcard) continue;
    if (wildcard) cx.assume(result[i], at_least(0));
    if (wildcard || bounds(result[i]).low >= 0) {
      result[i] = entry_size(cx, maximum(result[i], 0), i);
    } else {
      doubtful.push_back(i);
      result[i] = cx.unknown();
    }
  }
  const auto others_are_positive = [&](int64_t skipped) {
    return std::all_of(result.begin(), result.end(),
                       [&](const Expr& e) { return &e == &result[skipped] || bounds(e).low >= 1; });
  };
  if (wildcard) {
    fill_wildcard(cx, result, *wildcard);
  } else if (doubtful.size() == 1 && others_are_positive(doubtful[0])) {
    fill_wildcard(cx, result, static_cast<int>(doubtful[0]));
  } else if (const Shape* input = cx.shape(0)) {
    require_same_count(cx, *input, result);
  }
  set_shape_keeping_elements(cx, std::move(result));
}

void flatten(ShapeContext& cx) {
  const int64_t written = cx.int_attribute("axis");
  const Shape* input = cx.shape(0);
  if (!input) return cx.set_shape({written == 0 ? 1 : cx.unknown(), cx.unknown()});
  const int rank = rank_of(*input), axis = written == rank ? rank : cx.axis(written, rank);
  set_shape_keeping_elements(cx, {product(dims_between(*input, 0, axis)), product(dims_between(*input, axis, rank))});
}

void squeeze(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  const std::optional<Exprs> listed = cx.list(1, "axes");
  if (!input || !listed) return;
  const std::optional<Ints> written = constants_of(*listed);
  if (!written) {
    // Runtimes let a longer list name an axis twice.
    if (listed->size() == 1 && !input->empty()) cx.set_shape(cx.unknown_shape(input->size() - 1));
    return;
  }
  const Ints axes = cx.axes(*written, input->size());
  Shape result;
  for (int i = 0; i < rank_of(*input); ++i) {
    const Expr dim = (*input)[i];
    if (axes.empty() && dim != 1 && !proved_different(dim, 1)) return;
    if (axes.empty() ? dim != 1 : std::find(axes.begin(), axes.end(), i) == axes.end()) {
      result.push_back(dim);
    } else if (proved_different(dim, 1)) {
      cx.fail(cat("Squeeze cannot remove axis ", i, ", whose size is ", to_string(dim)),
              "only an axis of size 1 can go");
    } else {
      cx.assume_equal(dim, 1);
    }
  }
  set_shape_keeping_elements(cx, std::move(result));
}

void unsqueeze(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  const std::optional<Exprs> listed = cx.list(1, "axes");
  if (!input || !listed || listed->size() > kMaxRank) return;
  const size_t rank = input->size() + listed->size();
  const std::optional<Ints> written = constants_of(*listed);
  if (!written) return cx.set_shape(cx.unknown_shape(rank));
  Ints axes = cx.axes(*written, rank);
  std::sort(axes.begin(), axes.end());
  if (const auto twice = std::adjacent_find(axes.begin(), axes.end()); twice != axes.end()) {
    cx.fail(cat("Unsqueeze lists axis ", *twice, " twice"));
  }
  Shape result = *input;
  for (const int64_t axis : axes) result.insert(result.begin() + axis, 1);
  set_shape_keeping_elements(cx, std::move(result));
}

void transpose(ShapeContext& cx) {
  Ints perm = cx.ints_attribute("perm");
  const Shape* known = cx.shape(0);
  if ((!known && perm.empty()) || perm.size() > kMaxRank) return;
  const Shape input = known ? *known : cx.unknown_shape(perm.size());
  Ints identity(input.size());
  std::iota(identity.begin(), identity.end(), 0);
  if (perm.empty()) perm.assign(identity.rbegin(), identity.rend());
  if (!std::is_permutation(perm.begin(), perm.end(), identity.begin(), identity.end())) {
    cx.fail(cat("perm = [", join(perm, ","), "] of Transpose is not a permutation for rank ", input.size()),
            cat("it must hold each of [", join(identity, ","), "] once"));
  }
  Shape& result = cx.out().shape.emplace(input.size());
  for (size_t i = 0; i < perm.size(); ++i) result[i] = input[perm[i]];
  move_elements(cx, 0, [&](Ints& position) {
    const Ints moved = position;
    for (size_t i = 0; i < perm.size(); ++i) position[perm[i]] = moved[i];
  });
}

void expand(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  std::optional<Exprs> target = cx.list(1);
  if (!input || !target) return;
  for (Expr& entry : *target) {
    if (bounds(entry).high < 0) return;  // Runtimes differ on whether a -1 keeps the size.
    cx.assume(entry, at_least(0));
    entry = maximum(entry, 0);
  }
  const Shape result = cx.broadcast_shapes(*input, *target);
  cx.set_shape(result);
  if (std::optional<Exprs> elements = broadcast_elements(cx, 0, result)) cx.set_elements(std::move(*elements));
}

void tile(ShapeContext& cx) {
  const Shape* known = cx.shape(0);
  const std::optional<Exprs> repeats = cx.opset() < 6 ? std::nullopt : cx.list(1);
  if (!repeats) return known ? cx.set_shape(cx.unknown_shape(known->size())) : void();
  const Shape input = cx.shape_of_rank(0, rank_of(*repeats));
  if (std::ranges::any_of(*repeats, [](Expr count) { return bounds(count).high < 0; }))
    cx.fail("Tile cannot repeat a negative number of times");
  Shape result = input;
  for (size_t i = 0; i < result.size(); ++i) result[i] = result[i] * (*repeats)[i];
  cx.set_shape(std::move(result));
  move_elements(cx, 0, [&](Ints& position) {
    for (size_t i = 0; i < position.size(); ++i) position[i] %= std::max<int64_t>(input[i].offset(), 1);
  });
}

Expr divide_evenly(ShapeContext& cx, Expr dim, Expr block) {
  if (dim.is_constant() && floor_mod(dim, block) != 0) {
    cx.fail(
        cat(cx.node().op_type(), " cannot divide a size of ", to_string(dim), " into blocks of ", to_string(block)));
  }
  return floor_div(dim, block);
}

void depth_to_space(ShapeContext& cx) {
  const Shape x = cx.shape_of_rank(0, 4);
  const Expr block = cx.positive_attribute("blocksize");
  cx.set_shape({x[0], divide_evenly(cx, x[1], block * block), x[2] * block, x[3] * block});
}

void space_to_depth(ShapeContext& cx) {
  const Shape x = cx.shape_of_rank(0, 4);
  const Expr block = cx.positive_attribute("blocksize");
  cx.set_shape({x[0], x[1] * block * block, divide_evenly(cx, x[2], block), divide_evenly(cx, x[3], block)});
}

}  // namespace

void add_reshape_shapes(ShapeRules& rules) {
  rules.add(Op::Reshape, reshape);
  rules.add(Op::Flatten, flatten);
  rules.add(Op::Squeeze, squeeze);
  rules.add(Op::Unsqueeze, unsqueeze);
  rules.add(Op::Transpose, transpose);
  rules.add(Op::Expand, expand);
  rules.add(Op::Tile, tile);
  rules.add(Op::DepthToSpace, depth_to_space);
  rules.add(Op::SpaceToDepth, space_to_depth);
}

}  // namespace onnxc::core
