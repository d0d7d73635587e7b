// Merging a feature's levels into cells.
#include "author/ebm/cells.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "onnxc/error.h"
#include "support/scan.h"
#include "support/text.h"

namespace onnxc::core::ebm {
namespace {

constexpr double kFirstInexactInteger = 0x1p53;

// A term's table around one of its axes: [outer, bins, inner].
struct AxisView {
  Term* term;
  size_t axis;

  int64_t bins() const { return term->bins[axis]; }
  int64_t outer() const { return *element_count(std::span(term->bins).first(axis)); }
  int64_t inner() const { return static_cast<int64_t>(term->scores.size()) / outer() / bins(); }
};

void mark_changes(const AxisView& view, std::vector<bool>& kept) {
  const int64_t inner = view.inner(), outer = view.outer();
  for (int64_t block = 0; block < outer; ++block) {
    for (int64_t bin = 2; bin + 1 < view.bins(); ++bin) {
      const double* row = &view.term->scores[(block * view.bins() + bin) * inner];
      if (std::memcmp(row, row - inner, inner * sizeof(double)) != 0) kept[bin] = true;
    }
  }
}

void keep_bins(const AxisView& view, const std::vector<bool>& kept) {
  const int64_t inner = view.inner(), bins = view.bins();
  std::vector<double> scores;
  for (int64_t i = 0; i < static_cast<int64_t>(view.term->scores.size()); ++i) {
    if (kept[i / inner % bins]) scores.push_back(view.term->scores[i]);
  }
  view.term->scores = std::move(scores);
  view.term->bins[view.axis] = std::count(kept.begin(), kept.end(), true);
}

void merge_level(Level& level, const std::vector<AxisView>& views) {
  std::vector<bool> kept(level.bins);
  kept[0] = kept[1] = kept.back() = true;
  for (const AxisView& view : views) mark_changes(view, kept);
  for (const AxisView& view : views) keep_bins(view, kept);
  std::vector<double> cuts;
  for (size_t i = 0; i < level.cuts.size(); ++i) {
    if (kept[i + 2]) cuts.push_back(level.cuts[i]);
  }
  level.cuts = std::move(cuts);
  level.bins = static_cast<int>(level.cuts.size()) + 3;
}

// Python's repr of a finite float, without a final ".0".
std::string python_text(double value) {
  if (value == 0) return "0";
  char buffer[400];
  const bool is_plain = std::abs(value) >= 1e-4 && std::abs(value) < 1e16;
  const auto end = std::to_chars(buffer, std::end(buffer), value,
                                 is_plain ? std::chars_format::fixed : std::chars_format::scientific);
  return {buffer, end.ptr};
}

// The number that is spelled `text`, today or by an older model.
std::optional<double> spelled_number(const std::string& text, bool older) {
  if (text == "inf" || text == "-inf") return text == "inf" ? HUGE_VAL : -HUGE_VAL;
  if (older && (text == "True" || text == "False")) return text == "True" ? 1 : 0;
  if (text.empty() || text.find_first_not_of("0123456789+-.e") != std::string::npos) return std::nullopt;
  try {
    const double value = parse_json(text, {}).as_double();
    if (std::isfinite(value) && text == python_text(value) + (older ? ".0" : "")) return value;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): such a text is simply no number.
  }
  return std::nullopt;
}

std::map<double, int> numeric_categories(const Level& level) {
  std::map<double, int> bins;
  for (const bool older : {false, true}) {
    for (const auto& [text, bin] : level.categories) {
      if (const std::optional<double> value = spelled_number(text, older)) bins.emplace(*value, bin);
    }
  }
  return bins;
}

void sort_cuts(std::vector<double>& cuts) {
  cuts.push_back(-HUGE_VAL);
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
}

Cells continuous_cells(const Feature& feature, bool is_text) {
  Cells cells;
  for (const Level& level : feature.levels) cells.cuts.insert(cells.cuts.end(), level.cuts.begin(), level.cuts.end());
  sort_cuts(cells.cuts);
  for (const Level& level : feature.levels) {
    Ints& bins = cells.bins.emplace_back(1, 0);
    for (const double cut : cells.cuts)
      bins.push_back(1 + (std::upper_bound(level.cuts.begin(), level.cuts.end(), cut) - level.cuts.begin()));
    if (is_text) bins.push_back(level.bins - 1);
  }
  return cells;
}

Cells numeric_category_cells(const Feature& feature) {
  Cells cells;
  std::vector<std::map<double, int>> known;
  for (const Level& level : feature.levels) {
    for (const auto& [value, bin] : known.emplace_back(numeric_categories(level)))
      cells.cuts.insert(cells.cuts.end(), {value, std::nextafter(value, HUGE_VAL)});
  }
  sort_cuts(cells.cuts);
  for (size_t level = 0; level < known.size(); ++level) {
    Ints& bins = cells.bins.emplace_back(1, 0);
    for (const double cut : cells.cuts) {
      const auto found = known[level].find(cut);
      bins.push_back(found == known[level].end() ? feature.levels[level].bins - 1 : found->second);
    }
  }
  return cells;
}

Cells text_category_cells(const Feature& feature, const std::optional<std::string>& missing_text) {
  std::map<std::string, int64_t> numbering;
  for (const Level& level : feature.levels) {
    for (const auto& category : level.categories) numbering.emplace(category.first, numbering.size() + 1);
  }
  Cells cells;
  for (const Level& level : feature.levels) {
    Ints& bins = cells.bins.emplace_back(numbering.size() + 2, level.bins - 1);
    bins[0] = 0;
    for (const auto& [text, bin] : level.categories) bins[numbering[text]] = bin;
  }
  if (missing_text) numbering.emplace(*missing_text, 0);
  for (const auto& [text, cell] : numbering) {
    cells.texts.push_back(text);
    cells.text_cells.push_back(cell);
  }
  return cells;
}

// As Python prints an int.
bool is_integer_text(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text[0] != '0' && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Looks int64 values up as they are, since widening to double would merge neighbours.
Cells integer_category_cells(Feature feature) {
  for (Level& level : feature.levels) {
    const std::map<double, int> numbers = numeric_categories(level);
    std::erase_if(level.categories, [](const auto& category) { return !is_integer_text(category.first); });
    for (const auto& [number, bin] : numbers) {
      if (std::abs(number) >= kFirstInexactInteger || number != std::floor(number)) continue;
      level.categories.insert(level.categories.end(), {cat(static_cast<int64_t>(number)), bin});
    }
  }
  Cells cells = text_category_cells(feature, /*missing_text=*/std::nullopt);
  for (const std::string& text : std::exchange(cells.texts, {})) parse_number(text, cells.integers.emplace_back());
  // An encoder needs a key. This one leads to the cell for unseen values.
  if (cells.integers.empty()) cells = {.text_cells = {cells.count() - 1}, .integers = {0}, .bins = cells.bins};
  return cells;
}

}  // namespace

void merge_equal_bins(Machine& machine) {
  std::map<std::pair<int, size_t>, std::vector<AxisView>> views;
  for (Term& term : machine.terms) {
    for (size_t axis = 0; axis < term.features.size(); ++axis) {
      const int feature = term.features[axis];
      views[{feature, machine.features[feature].level_for(term.features.size())}].push_back({&term, axis});
    }
  }
  for (int i = 0; i < static_cast<int>(machine.features.size()); ++i) {
    Feature& feature = machine.features[i];
    for (size_t level = 0; feature.is_continuous && level < feature.levels.size(); ++level)
      merge_level(feature.levels[level], views[{i, level}]);
  }
}

Cells make_cells(const Feature& feature, ElemType type, const std::string& missing_text) {
  if (feature.is_continuous) return continuous_cells(feature, type == ElemType::string);
  if (type == ElemType::string) return text_category_cells(feature, missing_text);
  bool has_large = false;
  for (const Level& level : feature.levels) {
    for (const auto& [text, bin] : level.categories) {
      const std::optional<double> number = spelled_number(text, false);
      const bool needs_integer = !number && is_integer_text(text);
      has_large |= needs_integer || (number && std::abs(*number) >= kFirstInexactInteger);
      if (int64_t unused = 0; needs_integer && (type != ElemType::int64 || !parse_number(text, unused))) {
        throw Error(cat("the feature ", quote(feature.name), " has the category ", text, ", which an input of type ",
                        to_string(type), " cannot hold exactly; give it the dtype str"));
      }
    }
  }
  return has_large && type == ElemType::int64 ? integer_category_cells(feature) : numeric_category_cells(feature);
}

}  // namespace onnxc::core::ebm
