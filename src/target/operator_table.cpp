#include "target/operator_table.h"

#include <algorithm>

#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int kLargestCount = 1 << 20;

std::string value_text(const Json& value) {
  if (value.kind() == Json::Kind::string) return value.as_string();
  if (value.kind() == Json::Kind::integer) return cat(value.as_int());
  if (value.kind() != Json::Kind::array) return cat(static_cast<float>(value.as_double()));
  std::vector<std::string> items;
  for (const Json& item : value.items()) items.push_back(value_text(item));
  return cat('[', join(items), ']');
}

OperatorForm::AttributeValues read_attribute_values(const Json& object, Op op) {
  std::vector<std::string> known;
  for (const Schema& schema : schema_versions(op)) {
    for (const AttributeSchema& attribute : schema.attributes) known.emplace_back(attribute.name);
  }
  if (op != Op::Other) require_known_members(object, known);
  OperatorForm::AttributeValues values;
  for (const std::string& name : object.keys()) {
    std::vector<std::string>& list = values[name];
    for (const Json& value : object.at(name).items()) list.push_back(value_text(value));
  }
  return values;
}

std::map<int, ElemTypeSet> read_types_by_position(const Json& object) {
  std::map<int, ElemTypeSet> types;
  for (const std::string& key : object.keys()) {
    if (key.empty() || key.size() > 3 || key.find_first_not_of("0123456789") != std::string::npos)
      object.at(key).fail(cat(quote(key), " is not a position such as \"0\""));
    types[std::stoi(key)] = read_types(object.at(key));
  }
  return types;
}

OperatorForm read_form(const Json& json, Op op) {
  require_known_members(
      json, {"opsets", "types", "input_types", "output_types", "attributes", "except_attributes", "constant_inputs",
             "max_rank", "max_inputs", "max_outputs", "static_shapes", "expanded", "unsure"});
  OperatorForm form;
  if (const Json* member = json.find("opsets")) form.opsets = read_opset_range(*member);
  if (const Json* member = json.find("input_types")) form.input_types = read_types_by_position(*member);
  if (const Json* member = json.find("output_types")) form.output_types = read_types_by_position(*member);
  if (const Json* member = json.find("types")) form.input_types[0] = read_types(*member);
  if (const Json* member = json.find("attributes")) form.attributes = read_attribute_values(*member, op);
  if (const Json* member = json.find("except_attributes")) form.except_attributes = read_attribute_values(*member, op);
  if (const Json* member = json.find("constant_inputs")) {
    for (const Json& position : member->items()) form.constant_inputs.push_back(read_count(position));
  }
  if (const Json* member = json.find("max_rank")) form.max_rank = read_count(*member);
  if (const Json* member = json.find("max_inputs")) form.max_inputs = read_count(*member);
  if (const Json* member = json.find("max_outputs")) form.max_outputs = read_count(*member);
  if (const Json* member = json.find("static_shapes")) form.static_shapes = member->as_bool();
  if (const Json* member = json.find("expanded")) form.expanded = member->as_bool();
  if (const Json* member = json.find("unsure")) form.unsure = member->as_bool();
  return form;
}

OperatorForms read_forms(const Json& entry, Op op) {
  if (entry.kind() == Json::Kind::boolean) return OperatorForms(entry.as_bool() ? 1 : 0);
  if (entry.kind() != Json::Kind::array) return {read_form(entry, op)};
  OperatorForms forms;
  for (const Json& form : entry.items()) forms.push_back(read_form(form, op));
  return forms;
}

Op operator_named(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? find_op("", name) : find_op(name.substr(0, dot), name.substr(dot + 1));
}

// A name without a domain may be a plug-in, but one that differs from a standard name only in case is a slip.
void require_right_case(const std::string& name, const Json& entry) {
  const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  for (int i = static_cast<int>(Op::Return) + 1; i < kOpCount; ++i) {
    const std::string standard = to_string(OpName{std::string(domain_of(Op(i))), std::string(name_of(Op(i))), {}});
    if (std::ranges::equal(name, name_of(Op(i)), same_letter) || std::ranges::equal(name, standard, same_letter))
      entry.fail(cat("there is no operator ", quote(name), "; did you mean ", quote(standard), '?'));
  }
}

}  // namespace

void OperatorTable::read(const Json& operators) {
  for (const std::string& name : operators.keys()) {
    const Op op = operator_named(name);
    if (op == Op::Other && !name.starts_with("com.")) require_right_case(name, operators.at(name));
    entries_[name] = read_forms(operators.at(name), op);
  }
}

const OperatorForms* OperatorTable::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = entries_.try_emplace(name);
  const std::string key = is_new ? cat("\n    \"", name, "\": ") : "";
  if (const size_t start = is_new ? lines_.find(key) : std::string::npos; start != std::string::npos) {
    std::string_view line = lines_.substr(start + key.size());
    line = line.substr(0, line.find('\n'));
    if (line.ends_with(',')) line.remove_suffix(1);
    entry->second = read_forms(parse_json(line, name), operator_named(name));
  }
  return entry->second ? &*entry->second : nullptr;
}

ElemTypeSet read_types(const Json& names) {
  ElemTypeSet set = 0;
  for (const Json& name : names.items()) {
    const std::optional<ElemType> type = parse_elem_type(name.as_string());
    if (!type) {
      std::vector<std::string> known;
      for (int i = 1; i < kElemTypeCount; ++i) known.push_back(to_string(static_cast<ElemType>(i)));
      name.fail(cat("there is no type ", quote(name.as_string()), suggest(name.as_string(), known)));
    }
    set |= ElemTypeSet{1} << static_cast<int>(*type);
  }
  return set;
}

OpsetRange read_opset_range(const Json& range) {
  if (range.items().size() != 2) range.fail("expected the first and the last opset, as in [7, 17]");
  const OpsetRange result{read_count(range.items()[0]), read_count(range.items()[1])};
  if (result.first > result.last) range.fail("the first opset is above the last");
  return result;
}

int read_count(const Json& number) {
  if (number.as_int() < 0 || number.as_int() > kLargestCount)
    number.fail(cat("expected a number from 0 to ", kLargestCount));
  return static_cast<int>(number.as_int());
}

void require_known_members(const Json& object, const std::vector<std::string>& known) {
  for (const std::string& key : object.keys()) {
    if (std::ranges::count(known, key) == 0)
      object.at(key).fail(cat(quote(key), " has no meaning here", suggest(key, known)));
  }
}

std::string attribute_text(const Attribute& attribute) {
  switch (attribute.kind) {
    case AttrKind::integer:
      return cat(attribute.integer());
    case AttrKind::real:
      return cat(attribute.real());
    case AttrKind::string:
      return attribute.string();
    case AttrKind::integers:
      return cat('[', join(attribute.integers()), ']');
    case AttrKind::reals:
      return cat('[', join(attribute.reals()), ']');
    case AttrKind::strings:
      return cat('[', join(attribute.strings()), ']');
    default:
      return {};
  }
}

}  // namespace onnxc::core
