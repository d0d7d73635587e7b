// The search starts from a uniform grid where that saves steps. A value's square is a monotonic function of it, and the
// cuts' squares are computed here by the same arithmetic; so the cuts of earlier squares are reached, those of later
// ones are not, and only the square's own are left to search.
#include "author/ebm/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "author/arithmetic.h"
#include "author/call.h"

namespace onnxc::core::ebm {
namespace {

using CutLists = std::vector<const std::vector<double>*>;

constexpr int kStepsThatAGridCosts = 2;

struct Grid {
  int64_t squares = 0;
  std::vector<double> low, scale;
  Ints reached;  // [features, squares]: the cuts in earlier squares.
  int steps = 0;
};

int steps_to_search(size_t cuts) { return static_cast<int>(std::bit_width(cuts)); }

void add_row(Grid& grid, const std::vector<double>& cuts) {
  const auto is_finite = [](double cut) { return std::isfinite(cut); };
  const auto first = std::find_if(cuts.begin(), cuts.end(), is_finite);
  const double low = first == cuts.end() ? 0 : *first;
  const double high = first == cuts.end() ? 0 : *std::find_if(cuts.rbegin(), cuts.rend(), is_finite);
  const auto last = static_cast<double>(grid.squares - 1);
  const double scale = std::isnormal(last / (high - low)) ? last / (high - low) : 1;
  Ints counts(grid.squares);
  for (const double cut : cuts) ++counts[static_cast<int64_t>(std::clamp((cut - low) * scale, 0.0, last))];
  int64_t earlier = 0;
  for (const int64_t count : counts) {
    grid.reached.push_back(earlier);
    earlier += count;
    grid.steps = std::max(grid.steps, steps_to_search(count));
  }
  grid.low.push_back(low);
  grid.scale.push_back(scale);
}

Value* double_column(Builder& builder, const std::vector<double>& numbers) {
  return builder.constant(Tensor::from_doubles(ElemType::float64, {static_cast<int64_t>(numbers.size()), 1}, numbers));
}

Value* start_from_grid(Builder& builder, Value* values, const Grid& grid) {
  Value* offset = builder.emit(Op::Sub, {values, double_column(builder, grid.low)});
  Value* scaled = builder.emit(Op::Mul, {offset, double_column(builder, grid.scale)});
  // Not a Clip, which would let NaN through to the Cast.
  Value* raised =
      apply(builder, Op::Where, {apply(builder, Op::Greater, {scaled, Literal::real(0)}), scaled, Literal::real(0)});
  Value* square = builder.cast(apply(builder, Op::Min, {raised, Literal::integer(grid.squares - 1)}), ElemType::int32);
  const Ints shape{static_cast<int64_t>(grid.low.size()), grid.squares};
  return builder.emit(Op::GatherElements,
                      {builder.constant(Tensor::from_ints(ElemType::int32, shape, grid.reached)), square},
                      {{"axis", 1}});
}

// Columns first, first + stride... of the cuts. Past the end of a list stands NaN, which nothing reaches.
Value* cut_table(Builder& builder, const CutLists& lists, size_t columns, size_t first, size_t stride) {
  std::vector<double> table;
  for (const std::vector<double>* cuts : lists) {
    for (size_t column = 0, i = first; column < columns; ++column, i += stride)
      table.push_back(i < cuts->size() ? (*cuts)[i] : std::numeric_limits<double>::quiet_NaN());
  }
  return builder.constant(Tensor::from_doubles(
      ElemType::float64, {static_cast<int64_t>(lists.size()), static_cast<int64_t>(columns)}, table));
}

Value* has_reached(Builder& builder, Value* values, Value* table, Value* columns) {
  Value* cuts = columns ? builder.emit(Op::GatherElements, {table, columns}, {{"axis", 1}}) : table;
  return builder.cast(binary(builder, Binary::greater_equal, values, cuts).value, ElemType::int32);
}

// Each step finds one more bit of the count, from a table of just the cuts that it can ask about.
Value* search_all(Builder& builder, Value* values, const CutLists& lists, size_t longest) {
  Value* count = nullptr;
  for (int bit = steps_to_search(longest) - 1; bit >= 0; --bit) {
    const size_t step = size_t{1} << bit;
    Value* reached =
        has_reached(builder, values, cut_table(builder, lists, longest / (2 * step) + 1, step - 1, 2 * step), count);
    count = count ? builder.emit(Op::Add, {builder.emit(Op::Add, {count, count}), reached}) : reached;
  }
  return count;
}

Value* search_square(Builder& builder, Value* values, const CutLists& lists, size_t longest, const Grid& grid) {
  Value* count = start_from_grid(builder, values, grid);
  Value* table = cut_table(builder, lists, longest + (size_t{1} << (grid.steps - 1)), 0, 1);
  for (int64_t step = int64_t{1} << (grid.steps - 1); step > 1; step /= 2) {
    Value* reached = has_reached(builder, values, table, apply(builder, Op::Add, {count, Literal::integer(step - 1)}));
    count = builder.emit(Op::Add, {count, apply(builder, Op::Mul, {reached, Literal::integer(step)})});
  }
  return builder.emit(Op::Add, {count, has_reached(builder, values, table, count)});
}

}  // namespace

Value* int32_column(Builder& builder, const Ints& numbers) {
  return builder.constant(Tensor::from_ints(ElemType::int32, {static_cast<int64_t>(numbers.size()), 1}, numbers));
}

Value* count_cuts_reached(Builder& builder, Value* values, const CutLists& cuts) {
  size_t longest = 0;
  for (const std::vector<double>* list : cuts) longest = std::max(longest, list->size());
  Grid grid{.squares = static_cast<int64_t>(longest)};
  for (const std::vector<double>* list : cuts) add_row(grid, *list);
  const bool grid_pays = grid.steps + kStepsThatAGridCosts + 1 < steps_to_search(longest);
  return grid_pays ? search_square(builder, values, cuts, longest, grid) : search_all(builder, values, cuts, longest);
}

}  // namespace onnxc::core::ebm
