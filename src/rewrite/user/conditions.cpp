#include "rewrite/user/conditions.h"

#include <algorithm>

namespace onnxc::core {
namespace {

bool holds_numbers(const Tensor& tensor) {
  return is_float(tensor.type()) || is_integer(tensor.type()) || tensor.type() == ElemType::boolean;
}

Values named_values(const Pattern& pattern) {
  Values values = pattern.sought->body->inputs();
  for (const Node& node : pattern.sought->body->nodes()) {
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  }
  core::erase(values, nullptr);
  return values;
}

bool has_declared_type(const Fact& fact, const Type& type, std::map<std::string, Expr>& sizes) {
  if (fact.kind != type.kind) return false;
  if (!fact.is_tensor()) return true;
  if (fact.elem != type.elem) return false;
  if (!type.dims) return true;
  if (!fact.shape || fact.shape->size() != type.dims->size()) return false;
  return std::equal(type.dims->begin(), type.dims->end(), fact.shape->begin(), [&](const Dim& dim, Expr size) {
    if (dim.size) return size == Expr(*dim.size);
    return !dim.name || !has_name(dim) || proved_equal(sizes.try_emplace(*dim.name, size).first->second, size);
  });
}

MatchedValue describe_value(const Value& value, const Fact& fact) {
  MatchedValue described{.name = value.name};
  if (fact.is_tensor() && fact.elem != ElemType::undefined) described.element_type = to_string(fact.elem);
  if (fact.is_tensor() && fact.shape) {
    auto& dims = described.shape.emplace();
    for (const Expr size : *fact.shape) dims.push_back(size.constant());
  }
  if (Tensor tensor = value.constant(); tensor && holds_numbers(tensor)) {
    described.read_constant = [tensor] { return tensor.to_doubles(); };
  }
  return described;
}

std::optional<MatchedAttribute> describe_attribute(const Attribute& attribute) {
  if (attribute.kind == AttrKind::integer) return attribute.integer();
  if (attribute.kind == AttrKind::real) return double{attribute.real()};
  if (attribute.kind == AttrKind::string) return attribute.string();
  if (attribute.kind == AttrKind::integers) return attribute.integers().to_vector();
  if (attribute.kind == AttrKind::strings) return attribute.strings();
  if (attribute.kind == AttrKind::reals) return std::vector<double>(attribute.reals().begin(), attribute.reals().end());
  const Tensor& tensor = attribute.tensor();
  if (!tensor || !holds_numbers(tensor)) return std::nullopt;
  if (is_float(tensor.type())) return tensor.to_doubles();
  return tensor.to_ints().to_vector();
}

}  // namespace

const Value* mistyped_value(const Pattern& pattern, const Binding& binding, const Facts& facts) {
  std::map<std::string, Expr> sizes;
  for (const Value* wanted : named_values(pattern)) {
    const Type* type = wanted->declared_type();
    const Value* found = binding.of(wanted);
    if (type && (!found || !has_declared_type(facts.of(found), *type, sizes))) return wanted;
  }
  return nullptr;
}

Match describe_binding(const Pattern& pattern, const Binding& binding, const Facts& facts) {
  Match match;
  for (const Value* wanted : named_values(pattern)) {
    if (const Value* found = binding.of(wanted)) match.values[wanted->name] = describe_value(*found, facts.of(found));
  }
  for (const auto& [variable, attribute] : binding.attributes) {
    auto content = attribute ? describe_attribute(*attribute) : std::nullopt;
    if (content) match.attributes[variable] = std::move(*content);
  }
  return match;
}

}  // namespace onnxc::core
