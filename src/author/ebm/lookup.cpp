// Scores by table lookup. Everything is laid out as [rows, N], so that each step runs along the batch.
#include <algorithm>
#include <map>

#include "author/ebm/scores.h"
#include "author/ebm/search.h"

namespace onnxc::core::ebm {
namespace {

// Features are searched together, padded to one length, unless that would waste most of a large table.
constexpr int64_t kWorstPadding = 8, kSmallTable = 64;

Value* joined(Builder& builder, const Values& parts) { return parts.size() == 1 ? parts[0] : builder.concat(parts, 0); }

int64_t count_of(const auto& items) { return static_cast<int64_t>(items.size()); }

class Lookup {
 public:
  Lookup(Builder& builder, const Machine& machine, Columns& columns)
      : builder_(builder), machine_(machine), columns_(columns) {
    find_cells();
    find_interaction_bins();
  }

  // double[terms, N, width] for terms of one order, which it may put in a cheaper sequence.
  Value* scores(std::vector<int>& terms) {
    std::vector<double> table;
    const bool are_single = machine_.terms[terms[0]].features.size() == 1;
    Value* entries = are_single ? single_entries(terms, table) : interaction_entries(terms, table);
    const int64_t width = machine_.width();
    const Ints shape = width == 1 ? Ints{count_of(table)} : Ints{count_of(table) / width, width};
    if (shape[0] > INT32_MAX) throw Error("the terms' tables have more than 2^31 entries");
    Value* data = builder_.constant(Tensor::from_doubles(ElemType::float64, shape, table));
    return width == 1 ? pick(data, entries, {count_of(terms), -1, 1}) : builder_.gather(data, entries, 0);
  }

 private:
  // GatherElements is several times as fast as Gather at taking single numbers.
  Value* pick(Value* list, Value* entries, const Ints& shape) {
    return builder_.reshape(builder_.emit(Op::GatherElements, {list, builder_.reshape(entries, {-1})}), shape);
  }

  Value* shifted(Value* rows, const Ints& offsets) {
    return builder_.emit(Op::Add, {rows, int32_column(builder_, offsets)});
  }
  Value* cells_of(const Ints& rows) { return take_rows(builder_, cells_, rows, count_of(cell_row_)); }

  void find_cells() {
    Values parts;
    const std::vector<int>& numeric = columns_.numeric();
    for (auto first = numeric.begin(); first != numeric.end();) {
      const int64_t longest = columns_.cells(*first).count();
      const auto end = std::find_if(first, numeric.end(), [&](int feature) {
        return longest > kSmallTable && columns_.cells(feature).count() * kWorstPadding < longest;
      });
      std::vector<int> group(first, end);
      std::sort(group.begin(), group.end());
      std::vector<const std::vector<double>*> cuts;
      for (const int feature : group) {
        cuts.push_back(&columns_.cells(feature).cuts);
        cell_row_.emplace(feature, cell_row_.size());
      }
      parts.push_back(count_cuts_reached(builder_, columns_.stack(group), cuts));
      first = end;
    }
    for (const int feature : columns_.textual()) {
      parts.push_back(columns_.cell_of_text(feature));
      cell_row_.emplace(feature, cell_row_.size());
    }
    cells_ = joined(builder_, parts);
  }

  std::pair<int64_t, size_t> axis_key(const Term& term, size_t axis) const {
    return {cell_row_.at(term.features[axis]), machine_.features[term.features[axis]].level_for(term.features.size())};
  }

  // Interactions have coarser bins. Those of each feature are found once, from its cell.
  void find_interaction_bins() {
    std::map<std::pair<int64_t, size_t>, int> features;
    for (const Term& term : machine_.terms) {
      for (size_t axis = 0; term.features.size() > 1 && axis < term.features.size(); ++axis)
        features.emplace(axis_key(term, axis), term.features[axis]);
    }
    Ints rows, offsets, table;
    for (const auto& [key, feature] : features) {
      bin_row_.emplace(key, rows.size());
      rows.push_back(key.first);
      offsets.push_back(count_of(table));
      const Ints& bins = columns_.cells(feature).bins[key.second];
      table.insert(table.end(), bins.begin(), bins.end());
    }
    if (rows.empty()) return;
    Value* data = builder_.constant(Tensor::from_ints(ElemType::int32, {count_of(table)}, table));
    bins_ = pick(data, shifted(cells_of(rows), offsets), {count_of(rows), -1});
  }

  // The table of a single feature is spread over its cells, which then index it directly.
  Value* single_entries(std::vector<int>& terms, std::vector<double>& table) {
    const auto row_of = [&](int term) { return cell_row_.at(machine_.terms[term].features[0]); };
    std::stable_sort(terms.begin(), terms.end(), [&](int a, int b) { return row_of(a) < row_of(b); });
    const int64_t width = machine_.width();
    Ints rows, offsets;
    for (const int index : terms) {
      const Term& term = machine_.terms[index];
      rows.push_back(row_of(index));
      offsets.push_back(count_of(table) / width);
      for (const int64_t bin : columns_.cells(term.features[0]).bins[0])
        table.insert(table.end(), term.scores.begin() + bin * width, term.scores.begin() + (bin + 1) * width);
    }
    return shifted(cells_of(rows), offsets);
  }

  Value* interaction_entries(const std::vector<int>& terms, std::vector<double>& table) {
    Value* entries = nullptr;
    for (size_t axis = 0; axis < machine_.terms[terms[0]].features.size(); ++axis) {
      Ints rows, sizes;
      for (const int index : terms) {
        rows.push_back(bin_row_.at(axis_key(machine_.terms[index], axis)));
        sizes.push_back(machine_.terms[index].bins[axis]);
      }
      Value* bins = take_rows(builder_, bins_, rows, count_of(bin_row_));
      entries = entries
                    ? builder_.emit(Op::Add, {builder_.emit(Op::Mul, {entries, int32_column(builder_, sizes)}), bins})
                    : bins;
    }
    Ints offsets;
    for (const int index : terms) {
      offsets.push_back(count_of(table) / machine_.width());
      table.insert(table.end(), machine_.terms[index].scores.begin(), machine_.terms[index].scores.end());
    }
    return shifted(entries, offsets);
  }

  Builder& builder_;
  const Machine& machine_;
  Columns& columns_;
  Value *cells_ = nullptr, *bins_ = nullptr;
  std::map<int, int64_t> cell_row_;
  std::map<std::pair<int64_t, size_t>, int64_t> bin_row_;
};

}  // namespace

Scores scores_by_search(Builder& builder, const Machine& machine, Columns& columns, bool each_term) {
  std::map<size_t, std::vector<int>> by_order;
  for (int i = 0; i < count_of(machine.terms); ++i) by_order[machine.terms[i].features.size()].push_back(i);
  Lookup lookup(builder, machine, columns);
  Values parts;
  Ints rows(machine.terms.size());
  int64_t next_row = 0;
  Value* sum = nullptr;
  for (auto& [order, terms] : by_order) {
    Value* partial = builder.reduce(Op::ReduceSum, parts.emplace_back(lookup.scores(terms)), {0}, false);
    sum = sum ? builder.emit(Op::Add, {sum, partial}) : partial;
    for (const int term : terms) rows[term] = next_row++;
  }
  if (!each_term) return {sum, nullptr};
  return {sum, builder.transpose(take_rows(builder, joined(builder, parts), rows, next_row), {1, 0, 2})};
}

}  // namespace onnxc::core::ebm
