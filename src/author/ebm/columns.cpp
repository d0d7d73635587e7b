// The inputs of a converted model.
#include "author/ebm/columns.h"

#include <algorithm>

#include "author/call.h"
#include "author/ebm/search.h"
#include "support/text.h"

namespace onnxc::core::ebm {
namespace {

// What Python's float() reads, apart from NaN and underscores.
constexpr char kNumeral[] = R"(\s*[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))\s*)";

ElemType parse_dtype(const std::string& name, const std::string& owner) {
  constexpr std::pair<std::string_view, ElemType> kTypes[] = {{"float", ElemType::float32},
                                                              {"double", ElemType::float64},
                                                              {"int", ElemType::int64},
                                                              {"bool", ElemType::boolean},
                                                              {"str", ElemType::string}};
  for (const auto& [spelling, type] : kTypes) {
    if (spelling == name) return type;
  }
  throw UsageError(
      cat("the dtype of ", quote(owner), " is ", quote(name), "; it must be float, double, int, bool or str"));
}

ElemType type_of(const Feature& feature, const EbmOptions& options) {
  if (!options.matrix_name.empty()) return parse_dtype(options.matrix_dtype, options.matrix_name);
  const auto found = options.dtypes.find(feature.name);
  if (found != options.dtypes.end()) return parse_dtype(found->second, feature.name);
  return feature.is_continuous ? ElemType::float64 : ElemType::string;
}

std::vector<bool> used_features(const Machine& machine) {
  std::vector<bool> used(machine.features.size());
  for (const Term& term : machine.terms) {
    for (const int feature : term.features) used[feature] = true;
  }
  return used;
}

void require_known_features(const Machine& machine, const EbmOptions& options) {
  if (!options.matrix_name.empty() && !options.dtypes.empty())
    throw UsageError("a matrix input has one dtype for all features");
  std::vector<std::string> names;
  for (const Feature& feature : machine.features) names.push_back(feature.name);
  std::sort(names.begin(), names.end());
  for (const auto& [name, dtype] : options.dtypes) {
    if (!std::binary_search(names.begin(), names.end(), name))
      throw Error(cat("a dtype is given for ", quote(name), ", which is not a feature", suggest(name, names)));
  }
}

}  // namespace

Columns::Columns(Builder& builder, const Machine& machine, const EbmOptions& options)
    : builder_(builder), machine_(machine), missing_text_(options.missing_text), cells_(machine.features.size()) {
  require_known_features(machine, options);
  const auto add_input = [&](const std::string& name, const Feature& feature, std::vector<Dim> dims) {
    return inputs_.emplace_back(
        builder.graph().add_input(name, declare(Type::tensor(type_of(feature, options), std::move(dims)))));
  };
  const int count = static_cast<int>(machine.features.size());
  if (!options.matrix_name.empty())
    matrix_ = add_input(options.matrix_name, machine.features[0], {Dim::named("N"), Dim::of(count)});
  const std::vector<bool> used = used_features(machine);
  for (int i = 0; i < count; ++i) {
    const Feature& feature = machine.features[i];
    if (!matrix_) add_input(feature.name, feature, {Dim::named("N")});
    if (!used[i]) continue;
    const ElemType type = type_of(feature, options);
    cells_[i] = make_cells(feature, type, missing_text_);
    (type == ElemType::string || cells_[i].is_encoded() ? textual_ : numeric_).push_back(i);
  }
  std::stable_sort(numeric_.begin(), numeric_.end(),
                   [&](int a, int b) { return cells_[a].count() > cells_[b].count(); });
}

Value* Columns::column(int feature) {
  return matrix_ ? builder_.gather(matrix_, builder_.int64(feature), 1) : inputs_[feature];
}

Value* Columns::stack(const std::vector<int>& numeric_features) {
  const auto widened = [&](Value* value) {
    return builder_.elem(value) == ElemType::float64 ? value : builder_.cast(value, ElemType::float64);
  };
  if (matrix_) {
    if (!transposed_) transposed_ = builder_.transpose(matrix_, {1, 0});
    const Ints rows(numeric_features.begin(), numeric_features.end());
    return widened(take_rows(builder_, transposed_, rows, static_cast<int64_t>(machine_.features.size())));
  }
  // Neighbours of one type are joined first, and widened together.
  Values runs, run;
  for (size_t i = 0; i < numeric_features.size(); ++i) {
    run.push_back(inputs_[numeric_features[i]]);
    if (i + 1 < numeric_features.size() && builder_.elem(inputs_[numeric_features[i + 1]]) == builder_.elem(run[0]))
      continue;
    runs.push_back(widened(run.size() == 1 ? run[0] : builder_.concat(run, 0)));
    run.clear();
  }
  return builder_.reshape(runs.size() == 1 ? runs[0] : builder_.concat(runs, 0),
                          {static_cast<int64_t>(numeric_features.size()), -1});
}

// Cast fails on what is not a number, so it sees only what is.
Value* Columns::cell_of_numeral(int feature) {
  Value* text = builder_.reshape(column(feature), {1, -1});
  Value* is_number = builder_.emit(Op::RegexFullMatch, {text}, {{"pattern", std::string(kNumeral)}});
  Value* number = builder_.cast(apply(builder_, Op::Where, {is_number, text, Literal::string("0")}), ElemType::float64);
  Value* cell = count_cuts_reached(builder_, number, {&cells_[feature].cuts});
  cell = apply(builder_, Op::Where, {is_number, cell, Literal::integer(cells_[feature].count() - 1)});
  return apply(builder_, Op::Where,
               {apply(builder_, Op::Equal, {text, Literal::string(missing_text_)}), Literal::integer(0), cell});
}

Value* Columns::cell_of_text(int feature) {
  if (machine_.features[feature].is_continuous) return cell_of_numeral(feature);
  const Cells& cells = cells_[feature];
  if (imported_version(builder_.model().imports, kMlDomain) == 0) builder_.import(kMlDomain, 2);
  const Attribute keys =
      cells.integers.empty() ? Attribute("keys_strings", cells.texts) : Attribute("keys_int64s", cells.integers);
  Value* cell = builder_.emit(Op::LabelEncoder, {column(feature)},
                              {{"default_int64", cells.count() - 1}, keys, {"values_int64s", cells.text_cells}});
  return builder_.reshape(builder_.cast(cell, ElemType::int32), {1, -1});
}

Value* Columns::batch_size() { return builder_.gather(builder_.emit(Op::Shape, {inputs_[0]}), builder_.ints({0}), 0); }

bool parses_text(const Machine& machine, const EbmOptions& options) {
  const std::vector<bool> used = used_features(machine);
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i] && machine.features[i].is_continuous && type_of(machine.features[i], options) == ElemType::string)
      return true;
  }
  return false;
}

Value* take_rows(Builder& builder, Value* matrix, const Ints& rows, int64_t available) {
  bool takes_all = static_cast<int64_t>(rows.size()) == available;
  for (int64_t i = 0; takes_all && i < available; ++i) takes_all = rows[i] == i;
  return takes_all ? matrix : builder.gather(matrix, builder.ints(rows), 0);
}

}  // namespace onnxc::core::ebm
