// Reading and checking interpret's JSON.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "author/ebm/ebm.h"
#include "support/text.h"

namespace onnxc::core::ebm {
namespace {

// A JSON value that knows its path, for messages.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  [[noreturn]] void fail(const std::string& message) const {
    json_.fail(cat(path_.empty() ? "the document" : path_, ' ', message));
  }
  const Json& json() const { return json_; }
  bool is(Json::Kind kind) const { return json_.kind() == kind; }

  Field operator[](std::string_view key) const {
    if (!is(Json::Kind::object)) fail("must be an object");
    const Json* member = json_.find(key);
    if (!member) fail(cat("has no field ", quote(key)));
    return {*member, cat(path_, path_.empty() ? "" : ".", key)};
  }
  size_t size() const {
    if (!is(Json::Kind::array)) fail("must be a list");
    return json_.items().size();
  }
  Field item(size_t i) const { return {json_.items()[i], cat(path_, '[', i, ']')}; }
  const std::string& text() const {
    if (!is(Json::Kind::string)) fail("must be a string");
    return json_.as_string();
  }
  double number(size_t i) const {
    const Json& value = json_.items()[i];
    if (value.kind() == Json::Kind::integer || value.kind() == Json::Kind::real) return value.as_double();
    const std::string_view word = value.kind() == Json::Kind::string ? value.as_string() : std::string_view();
    if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (word != "+inf" && word != "-inf") item(i).fail("must be a number");
    return word == "+inf" ? HUGE_VAL : -HUGE_VAL;
  }
  std::vector<double> numbers() const {
    std::vector<double> values(size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = number(i);
    return values;
  }

 private:
  const Json& json_;
  std::string path_;
};

Link read_link(const Field& field) {
  const std::vector<std::string> names = {"identity", "log", "logit", "mlogit", "vlogit", "monoclassification"};
  const auto found = std::find(names.begin(), names.end(), field.text());
  if (found == names.end()) field.fail(cat("is ", quote(field.text()), "; the supported links are ", join(names)));
  return static_cast<Link>(found - names.begin());
}

Tensor read_classes(const Field& field, Link link) {
  const auto count = static_cast<int64_t>(field.size());
  const int64_t fixed = link == Link::logit ? 2 : link == Link::monoclassification ? 1 : 0;
  if (fixed ? count != fixed : count < 2)
    field.fail(
        cat("has ", counted(count, "item"), ", but the link needs ", fixed ? "" : "at least ", fixed ? fixed : 2));
  const Json::Kind kind = field.item(0).json().kind();
  std::vector<std::string> texts;
  Ints numbers;
  for (int64_t i = 0; i < count; ++i) {
    const Field label = field.item(i);
    if (!label.is(kind) || (kind != Json::Kind::string && kind != Json::Kind::integer && kind != Json::Kind::boolean))
      label.fail("must be an integer, a boolean or a string, like the other classes");
    if (kind == Json::Kind::string) {
      texts.push_back(label.text());
    } else {
      numbers.push_back(kind == Json::Kind::boolean ? int64_t{label.json().as_bool()} : label.json().as_int());
    }
  }
  if (kind == Json::Kind::string) return Tensor::from_strings({count}, std::move(texts));
  return Tensor::from_ints(kind == Json::Kind::boolean ? ElemType::boolean : ElemType::int64, {count}, numbers);
}

Level read_cuts(const Field& field) {
  Level level{.cuts = field.numbers()};
  for (size_t i = 0; i < level.cuts.size(); ++i) {
    if (std::isnan(level.cuts[i]) || (i > 0 && level.cuts[i] < level.cuts[i - 1]))
      field.item(i).fail("must be a number, and not below the cut before it");
  }
  level.bins = static_cast<int>(level.cuts.size()) + 3;
  return level;
}

Level read_categories(const Field& field) {
  Level level{.bins = static_cast<int>(field.size()) + 2};
  std::set<std::string> seen;
  for (int bin = 1; bin + 1 < level.bins; ++bin) {
    const Field entry = field.item(bin - 1);
    const bool is_group = entry.is(Json::Kind::array);
    for (size_t i = 0; i < (is_group ? entry.size() : 1); ++i) {
      const Field category = is_group ? entry.item(i) : entry;
      if (!seen.insert(category.text()).second) category.fail(cat("repeats the category ", quote(category.text())));
      level.categories.emplace_back(category.text(), bin);
    }
  }
  return level;
}

Feature read_feature(const Field& field) {
  const std::string& type = field["type"].text();
  if (type != "continuous" && type != "nominal" && type != "ordinal")
    field["type"].fail(cat("is ", quote(type), "; it must be continuous, nominal or ordinal"));
  Feature feature{field["name"].text(), type == "continuous"};
  if (feature.name.empty()) field["name"].fail("is empty");
  const Field levels = field[feature.is_continuous ? "cuts" : "categories"];
  for (size_t i = 0; i < levels.size(); ++i)
    feature.levels.push_back(feature.is_continuous ? read_cuts(levels.item(i)) : read_categories(levels.item(i)));
  return feature;
}

void read_table(const Field& field, std::span<const int64_t> shape, std::vector<double>& scores) {
  if (static_cast<int64_t>(field.size()) != shape[0])
    field.fail(
        cat("has ", counted(static_cast<int64_t>(field.size()), "item"), ", but the bins and classes need ", shape[0]));
  for (size_t i = 0; i < field.size(); ++i) {
    if (shape.size() == 1) {
      scores.push_back(field.number(i));
    } else {
      read_table(field.item(i), shape.subspan(1), scores);
    }
  }
}

Term read_term(const Field& field, const Machine& machine, const std::map<std::string, int>& positions) {
  const Field names = field["term_features"];
  if (names.size() == 0) names.fail("is empty");
  Term term;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto found = positions.find(names.item(i).text());
    if (found == positions.end())
      names.item(i).fail(cat("is ", quote(names.item(i).text()), ", which is not a feature"));
    const Feature& feature = machine.features[found->second];
    if (feature.levels.empty())
      names.item(i).fail(cat("is ", quote(feature.name), ", which has no cuts or categories"));
    term.features.push_back(found->second);
    term.bins.push_back(feature.levels[feature.level_for(names.size())].bins);
  }
  Ints shape = term.bins;
  if (machine.width() > 1) shape.push_back(machine.width());
  read_table(field["scores"], shape, term.scores);
  return term;
}

void read_output(const Field& model, Machine& machine) {
  if (model["outputs"].size() != 1) model["outputs"].fail("must have one item");
  const Field output = model["outputs"].item(0);
  machine.link = read_link(output["link"]);
  const bool classifies = machine.link >= Link::logit;
  if (output["task"].text() != (classifies ? "classification" : "regression"))
    output["task"].fail(
        cat("is ", quote(output["task"].text()), ", which does not go with the link ", output["link"].text()));
  if (classifies) machine.classes = read_classes(output["classes"], machine.link);
  machine.intercept = model["intercept"].numbers();
  const int64_t width = machine.link == Link::mlogit || machine.link == Link::vlogit ? machine.classes.size() : 1;
  if (machine.width() != width) model["intercept"].fail(cat("must have ", counted(width, "item")));
}

}  // namespace

Machine read_machine(const Json& document) {
  const Field root(document, "");
  if (root["version"].text() != "1.0")
    root["version"].fail(cat("is ", quote(root["version"].text()), "; only 1.0 is supported"));
  const Field model = root["ebm"], features = model["features"], terms = model["terms"];
  Machine machine;
  read_output(model, machine);
  if (features.size() == 0) features.fail("is empty");
  std::map<std::string, int> positions;
  for (size_t i = 0; i < features.size(); ++i) {
    const Feature& feature = machine.features.emplace_back(read_feature(features.item(i)));
    if (!positions.emplace(feature.name, i).second) features.item(i)["name"].fail(cat("repeats ", quote(feature.name)));
  }
  for (size_t i = 0; i < terms.size(); ++i) machine.terms.push_back(read_term(terms.item(i), machine, positions));
  return machine;
}

}  // namespace onnxc::core::ebm
