// Look-ups in the generated schema tables.
#include "ops/schema.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "support/text.h"

namespace onnxc::core {
namespace {

// An attribute's default. `text` is a string, or a list's items joined by commas.
struct DefaultValue {
  const char* name;
  AttrKind kind;
  int64_t integer;
  float real;
  const char* text;
};

struct Release {
  int ir_version, opset, ml_opset;
};

#include "ops/schema_tables.inc"

// kSchemas is sorted by operator, so those of operator n start at entry n and end at entry n + 1.
constexpr auto kFirstSchema = [] {
  std::array<uint16_t, kOpCount + 1> first{};
  for (const Schema& schema : kSchemas) ++first[static_cast<size_t>(schema.op) + 1];
  for (size_t i = 1; i < first.size(); ++i) first[i] += first[i - 1];
  return first;
}();

constexpr int kNewestOpset = kReleases[std::size(kReleases) - 1].opset;

// By operator and opset: one more than the index in kSchemas, or 0 if the operator came later.
constexpr auto kSchemaInOpset = [] {
  std::array<std::array<uint16_t, kNewestOpset + 1>, kOpCount> table{};
  uint16_t number = 0;
  for (const Schema& schema : kSchemas) {
    auto& row = table[static_cast<size_t>(schema.op)];
    std::fill(row.begin() + schema.since, row.end(), ++number);
  }
  return table;
}();

Attribute attribute_from(const DefaultValue& row) {
  if (row.kind == AttrKind::integer) return {row.name, row.integer};
  if (row.kind == AttrKind::real) return {row.name, row.real};
  if (row.kind == AttrKind::string) return {row.name, std::string(row.text)};
  std::vector<std::string> items;
  if (*row.text != '\0') items = split(row.text, ',');
  if (row.kind == AttrKind::strings) return {row.name, std::move(items)};
  Ints numbers;
  for (const std::string& item : items) numbers.push_back(std::stoll(item));
  return {row.name, std::move(numbers)};
}

const Attributes& default_attributes() {
  static const Attributes attributes = [] {
    Attributes all;
    all.reserve(std::size(kDefaults));
    for (const DefaultValue& row : kDefaults) all.push_back(attribute_from(row));
    return all;
  }();
  return attributes;
}

const Parameter* parameter_at(std::span<const Parameter> parameters, int i) {
  if (i < 0 || parameters.empty()) return nullptr;
  if (static_cast<size_t>(i) < parameters.size()) return &parameters[i];
  return parameters.back().arity == Arity::variadic ? &parameters.back() : nullptr;
}

int opset_in(const Release& release, std::string_view domain) {
  if (domain.empty() || domain == "ai.onnx") return release.opset;
  return domain == "ai.onnx.ml" ? release.ml_opset : 0;
}

}  // namespace

const Parameter* Schema::input(int i) const { return parameter_at(inputs, i); }
const Parameter* Schema::output(int i) const { return parameter_at(outputs, i); }

const AttributeSchema* Schema::attribute(std::string_view name) const {
  for (const AttributeSchema& candidate : attributes) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

bool Schema::accepts_input(int i, ElemType tensor_type) const {
  const Parameter* parameter = input(i);
  return parameter && contains(constraints[parameter->constraint].tensors, tensor_type);
}

const Attribute* Schema::default_attribute(std::string_view name) const {
  const AttributeSchema* found = attribute(name);
  const int index = found ? kDefaultOfAttribute[found - kAttributes] : -1;
  return index < 0 ? nullptr : &default_attributes()[index];
}

std::span<const Schema> schema_versions(Op op) {
  const auto index = static_cast<size_t>(op);
  return {kSchemas + kFirstSchema[index], kSchemas + kFirstSchema[index + 1]};
}

const Schema* find_schema(Op op, int opset) {
  const int found = kSchemaInOpset[static_cast<size_t>(op)][std::clamp(opset, 0, kNewestOpset)];
  return found == 0 ? nullptr : &kSchemas[found - 1];
}

int newest_opset(std::string_view domain) { return opset_in(kReleases[std::size(kReleases) - 1], domain); }
int newest_ir_version() { return kReleases[std::size(kReleases) - 1].ir_version; }

int ir_version_for_opset(std::string_view domain, int opset) {
  if (newest_opset(domain) == 0) return kReleases[0].ir_version;
  for (const Release& release : kReleases) {
    if (opset_in(release, domain) >= opset) return release.ir_version;
  }
  return newest_ir_version();
}

}  // namespace onnxc::core
