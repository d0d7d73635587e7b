// Scores by TreeEnsemble: a balanced tree for each term and class, with equal neighbours merged.
#include <algorithm>
#include <cstring>
#include <map>

#include "author/ebm/scores.h"

namespace onnxc::core::ebm {
namespace {

constexpr int64_t kAtLeast = 2;  // The mode BRANCH_GTE. NaN fails every such test, and so ends in cell 0.

struct Branch {
  int64_t index;
  bool is_leaf;
};

// Cells from `cell` on, up to the next run, whose part of the table starts at `offset`.
struct Run {
  int64_t cell, offset;
};

class Forest {
 public:
  Forest(const Machine& machine, const Columns& columns, std::map<int, int64_t> positions)
      : machine_(machine), columns_(columns), positions_(std::move(positions)) {}

  void add_tree(const Term& term, int64_t class_index, int64_t target) {
    term_ = &term;
    target_ = target;
    table_.clear();
    for (size_t i = class_index; i < term.scores.size(); i += machine_.width()) table_.push_back(term.scores[i]);
    const Branch root = grow(0, 0);
    // A tree cannot be a lone leaf.
    roots_.push_back(root.is_leaf ? add_node(0, 0, root, add_leaf(weights_.back())).index : root.index);
  }

  Attributes attributes(int64_t targets) const {
    const Ints node_shape{static_cast<int64_t>(splits_.size())};
    return {
        {"leaf_targetids", leaf_targets_},
        {"leaf_weights", Tensor::from_doubles(ElemType::float64, {static_cast<int64_t>(weights_.size())}, weights_)},
        {"n_targets", targets},
        {"nodes_falseleafs", is_leaf_[0]},
        {"nodes_falsenodeids", next_[0]},
        {"nodes_featureids", features_},
        {"nodes_modes", Tensor::from_ints(ElemType::uint8, node_shape, Ints(splits_.size(), kAtLeast))},
        {"nodes_splits", Tensor::from_doubles(ElemType::float64, node_shape, splits_)},
        {"nodes_trueleafs", is_leaf_[1]},
        {"nodes_truenodeids", next_[1]},
        {"tree_roots", roots_}};
  }

 private:
  Branch add_leaf(double weight) {
    weights_.push_back(weight);
    leaf_targets_.push_back(target_);
    return {static_cast<int64_t>(weights_.size()) - 1, true};
  }

  Branch add_node(int64_t column, double split, Branch below, Branch above) {
    features_.push_back(column);
    splits_.push_back(split);
    for (const int side : {0, 1}) {
      next_[side].push_back((side ? above : below).index);
      is_leaf_[side].push_back((side ? above : below).is_leaf);
    }
    return {static_cast<int64_t>(splits_.size()) - 1, false};
  }

  Branch grow(size_t axis, int64_t offset) {
    if (axis == term_->features.size()) return add_leaf(table_[offset]);
    const int feature = term_->features[axis];
    const Ints& bins = columns_.cells(feature).bins[machine_.features[feature].level_for(term_->features.size())];
    const int64_t stride = *element_count(std::span(term_->bins).subspan(axis + 1));
    std::vector<Run> runs;
    for (int64_t cell = 0; cell < static_cast<int64_t>(bins.size()); ++cell) {
      const int64_t start = offset + bins[cell] * stride;
      if (runs.empty() || std::memcmp(&table_[start], &table_[runs.back().offset], stride * sizeof(double)) != 0)
        runs.push_back({cell, start});
    }
    return divide(axis, runs);
  }

  Branch divide(size_t axis, std::span<const Run> runs) {
    if (runs.size() == 1) return grow(axis + 1, runs[0].offset);
    const size_t half = runs.size() / 2;
    const Branch below = divide(axis, runs.first(half)), above = divide(axis, runs.subspan(half));
    const int feature = term_->features[axis];
    const int64_t column = positions_.at(feature), cell = runs[half].cell;
    // The column of a text holds its cell.
    const bool is_numeric = column < static_cast<int64_t>(columns_.numeric().size());
    return add_node(column, is_numeric ? columns_.cells(feature).cuts[cell - 1] : static_cast<double>(cell), below,
                    above);
  }

  const Machine& machine_;
  const Columns& columns_;
  std::map<int, int64_t> positions_;
  const Term* term_ = nullptr;
  int64_t target_ = 0;
  std::vector<double> table_, splits_, weights_;
  Ints roots_, features_, next_[2], is_leaf_[2], leaf_targets_;
};

}  // namespace

Scores scores_by_trees(Builder& builder, const Machine& machine, Columns& columns, bool each_term) {
  builder.import(kMlDomain, 5);
  std::map<int, int64_t> positions;
  std::vector<int> numeric = columns.numeric();
  std::sort(numeric.begin(), numeric.end());
  Values rows;
  if (!numeric.empty()) rows.push_back(columns.stack(numeric));
  for (const int feature : numeric) positions.emplace(feature, positions.size());
  for (const int feature : columns.textual()) {
    rows.push_back(builder.cast(columns.cell_of_text(feature), ElemType::float64));
    positions.emplace(feature, positions.size());
  }
  Forest forest(machine, columns, std::move(positions));
  const int64_t width = machine.width(), terms = static_cast<int64_t>(machine.terms.size());
  for (int64_t i = 0; i < terms * width; ++i)
    forest.add_tree(machine.terms[i / width], i % width, each_term ? i : i % width);
  Value* matrix = builder.transpose(rows.size() == 1 ? rows[0] : builder.concat(rows, 0), {1, 0});
  Value* targets = builder.emit(Op::TreeEnsemble, {matrix}, forest.attributes(each_term ? terms * width : width));
  if (!each_term) return {targets, nullptr};
  Value* scores = builder.reshape(targets, {-1, terms, width});
  return {builder.reduce(Op::ReduceSum, scores, {1}, false), scores};
}

}  // namespace onnxc::core::ebm
