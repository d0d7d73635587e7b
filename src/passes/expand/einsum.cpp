// Einsum as Transposes, products and sums. Operands are joined two at a time, from the left.
//
// No Reshape is used: MatMul broadcasts over every axis that it does not multiply, so no size has to be known, and none
// has to be above 0.
#include <algorithm>

#include "ops/einsum.h"
#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

// A tensor with a label for each axis.
struct Labelled {
  Value* value;
  std::string labels;
};

bool has_label(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }
int64_t axis_of_label(const Labelled& x, char label) { return static_cast<int64_t>(x.labels.find(label)); }

// The axes of an ellipsis get the labels ..., 2, 1, so that they line up from the back as they broadcast.
std::string spell_out_ellipsis(std::string term, int64_t axes) {
  const size_t place = term.find(EinsumEquation::kEllipsis);
  if (place == std::string::npos) return term;
  if (axes < 0 || axes >= 'A') refuse("its equation does not fit its inputs");
  std::string labels;
  for (; axes > 0; --axes) labels += static_cast<char>(axes);
  return term.replace(place, 1, labels);
}

Labelled sum_all_but(Lowering& cx, const Labelled& x, const std::string& kept) {
  Labelled result{x.value, {}};
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(x.labels); ++axis) {
    if (has_label(kept, x.labels[axis])) {
      result.labels += x.labels[axis];
    } else {
      axes.push_back(axis);
    }
  }
  if (!axes.empty()) result.value = cx.reduce(Op::ReduceSum, x.value, axes, false);
  return result;
}

// Gives `x` the axes of `order`, with size 1 for the labels that it lacks.
Value* arranged(Lowering& cx, const Labelled& x, const std::string& order) {
  Ints permutation, added;
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) {
    if (has_label(x.labels, order[axis])) {
      permutation.push_back(axis_of_label(x, order[axis]));
    } else {
      added.push_back(axis);
    }
  }
  Value* moved = std::ranges::is_sorted(permutation) ? x.value : cx.transpose(x.value, permutation);
  return added.empty() ? moved : cx.unsqueeze(moved, added);
}

// A label that occurs twice selects a diagonal: everything else is zeroed, and one of the two axes is summed.
Labelled take_diagonals(Lowering& cx, Labelled x) {
  for (int64_t second = std::ssize(x.labels) - 1; second > 0; --second) {
    const int64_t first = axis_of_label(x, x.labels[second]);
    if (first == second) continue;
    const auto positions = [&](int64_t axis) {
      Value* list = cx.iota(cx.size(x.value, axis));
      return axis + 1 < std::ssize(x.labels) ? cx.unsqueeze(list, axis_range(1, std::ssize(x.labels) - axis)) : list;
    };
    Value* diagonal = cx.where(cx.equal(positions(first), positions(second)), x.value, cx.like(x.value, 0));
    x.value = cx.reduce(Op::ReduceSum, diagonal, {second}, false);
    x.labels.erase(second, 1);
  }
  return x;
}

// Of the labels that pass `test`, the one with the largest size, where an unknown size counts as large; or else `none`.
template <class Test>
char longest_label(Lowering& cx, const Labelled& x, char none, const Test& test) {
  int64_t longest = -1;
  for (const char label : x.labels) {
    const int64_t size = cx.fixed_dim(x.value, axis_of_label(x, label)).value_or(INT64_MAX);
    if (!test(label) || size < longest) continue;
    longest = size;
    none = label;
  }
  return none;
}

Labelled contract(Lowering& cx, Labelled a, Labelled b, const std::string& kept) {
  a = sum_all_but(cx, a, kept + b.labels);
  b = sum_all_but(cx, b, kept + a.labels);
  std::string all = a.labels;
  std::ranges::copy_if(b.labels, std::back_inserter(all), [&](char label) { return !has_label(a.labels, label); });
  const auto is_summed = [&](char label) {
    if (has_label(kept, label)) return false;
    // MatMul does not broadcast the axis that it sums.
    return (cx.fixed_dim(a.value, axis_of_label(a, label)) == 1) ==
           (cx.fixed_dim(b.value, axis_of_label(b, label)) == 1);
  };
  // These three are no letters, and stand for an axis that is missing.
  constexpr char kNoInner = '{', kNoRows = '|', kNoColumns = '}';
  const char inner = longest_label(cx, a, kNoInner, is_summed);
  if (inner == kNoInner) return sum_all_but(cx, {cx.mul(arranged(cx, a, all), arranged(cx, b, all)), all}, kept);
  const char rows = longest_label(cx, a, kNoRows, [&](char label) { return !has_label(b.labels, label); });
  const char columns = longest_label(cx, b, kNoColumns, [&](char label) { return !has_label(a.labels, label); });
  std::erase_if(all, [&](char label) { return label == inner || label == rows || label == columns; });
  // Leading axes that `b` lacks are left to broadcasting, so that a matrix of weights stays one.
  const std::string own(std::ranges::find_if(all, [&](char label) { return has_label(b.labels, label); }), all.end());
  Value* product = cx.emit(Op::MatMul, {arranged(cx, a, all + rows + inner), arranged(cx, b, own + inner + columns)});
  Ints stand_ins;
  if (rows == kNoRows) stand_ins.push_back(std::ssize(all));
  if (columns == kNoColumns) stand_ins.push_back(std::ssize(all) + 1);
  if (rows != kNoRows) all += rows;
  if (columns != kNoColumns) all += columns;
  return sum_all_but(cx, {stand_ins.empty() ? product : cx.squeeze(product, stand_ins), all}, kept);
}

}  // namespace

void einsum_by_products(Lowering& cx) {
  const std::optional<EinsumEquation> equation = parse_einsum(cx.text("equation"));
  if (!equation || std::ssize(equation->operands) != cx.subject().input_count()) refuse("its equation is malformed");
  std::vector<Labelled> operands;
  int64_t ellipsis_axes = 0;
  for (const std::string& term : equation->operands) {
    Value* input = cx.input(static_cast<int>(operands.size()));
    int64_t axes = 0;
    if (has_label(term, EinsumEquation::kEllipsis)) axes = cx.rank_of(input) + 1 - std::ssize(term);
    ellipsis_axes = std::max(ellipsis_axes, axes);
    operands.push_back(take_diagonals(cx, {cx.widened(input), spell_out_ellipsis(term, axes)}));
  }
  const std::string wanted = spell_out_ellipsis(equation->result, ellipsis_axes);
  Labelled result = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string kept = wanted;
    for (size_t later = i + 1; later < operands.size(); ++later) kept += operands[later].labels;
    result = contract(cx, result, operands[i], kept);
  }
  cx.replace({cx.as_type_of(arranged(cx, sum_all_but(cx, result, wanted), wanted), cx.input(0))});
}

}  // namespace onnxc::core
