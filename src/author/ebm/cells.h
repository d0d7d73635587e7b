// Cells: the finest division of a feature's values that any term tells apart, so that each feature is looked up once.
#pragma once

#include <string>
#include <vector>

#include "author/ebm/ebm.h"

namespace onnxc::core::ebm {

// Cell 0 is for missing values. A number's cell is the count of `cuts` that are not above it; the first cut is -inf,
// which only NaN fails. A category that is given as a number is the cell between it and the next double.
struct Cells {
  std::vector<double> cuts;
  std::vector<std::string> texts;  // For categories that are given as text: the cell of each is in `text_cells`.
  Ints text_cells;
  Ints integers;           // Instead of `texts`, for categories that are integers too large for a double.
  std::vector<Ints> bins;  // For each level, the bin of each cell. With text input, the last cell is for unseen text.

  // Whether a LabelEncoder finds the cell, rather than a search among the cuts.
  bool is_encoded() const { return !text_cells.empty(); }
  int64_t count() const { return static_cast<int64_t>(bins[0].size()); }
};

// Drops the bins of continuous features that no term tells from their neighbours.
void merge_equal_bins(Machine& machine);

// For an input of that type. Throws if it cannot tell the feature's categories apart.
Cells make_cells(const Feature& feature, ElemType type, const std::string& missing_text);

}  // namespace onnxc::core::ebm
