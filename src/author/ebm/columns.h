// Columns: the model's inputs, read feature by feature or stacked.
#pragma once

#include <vector>

#include "author/builder.h"
#include "author/ebm/cells.h"
#include "onnxc/ebm.h"

namespace onnxc::core::ebm {

class Columns {
 public:
  // Adds the inputs to the model.
  Columns(Builder& builder, const Machine& machine, const EbmOptions& options);

  // The features that some term uses: first those that are given as numbers, the one with most cuts first.
  const std::vector<int>& numeric() const { return numeric_; }
  // Those that are looked up one by one: text, and integers too large for a double.
  const std::vector<int>& textual() const { return textual_; }
  const Cells& cells(int feature) const { return cells_[feature]; }

  Value* stack(const std::vector<int>& numeric_features);  // double[features, N]
  Value* cell_of_text(int feature);                        // int32[1, N]
  Value* batch_size();                                     // int64[1]

 private:
  Value* column(int feature);
  Value* cell_of_numeral(int feature);

  Builder& builder_;
  const Machine& machine_;
  std::string missing_text_;
  Values inputs_;
  Value* matrix_ = nullptr;
  Value* transposed_ = nullptr;
  std::vector<Cells> cells_;
  std::vector<int> numeric_, textual_;
};

// Whether a continuous feature is given as text, which only opset 20 can parse safely.
bool parses_text(const Machine& machine, const EbmOptions& options);

// Rows `rows` of `matrix`, which has `available` of them.
Value* take_rows(Builder& builder, Value* matrix, const Ints& rows, int64_t available);

}  // namespace onnxc::core::ebm
