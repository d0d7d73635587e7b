// Operands, and their reading as attributes.
#include "author/operand.h"

#include "author/builder.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

AttrKind natural_kind(const Literal& literal) {
  if (!literal.nested_dims.empty()) return AttrKind::tensor;
  if (literal.category == Category::string) return literal.is_list ? AttrKind::strings : AttrKind::string;
  if (literal.category == Category::real) return literal.is_list ? AttrKind::reals : AttrKind::real;
  return literal.is_list ? AttrKind::integers : AttrKind::integer;
}

std::string kind_mismatch(const std::string& name, AttrKind wanted, AttrKind given) {
  return cat("the attribute ", quote(name), " must be of type ", to_string(wanted), ", not ", to_string(given));
}

Attribute literal_attribute(const std::string& name, const Literal& literal, AttrKind wanted) {
  const bool is_text = literal.category == Category::string;
  const bool is_whole = literal.category <= Category::integer;
  const bool is_empty = literal.size() == 0;
  const std::vector<double> reals = literal.as_reals();
  if (wanted == AttrKind::tensor) return {name, to_tensor(literal, default_type(literal.category))};
  if (!literal.nested_dims.empty()) throw Error(kind_mismatch(name, wanted, AttrKind::tensor));
  if (wanted == AttrKind::integers && (is_whole || is_empty)) return {name, literal.ints};
  if (wanted == AttrKind::reals && (!is_text || is_empty))
    return {name, std::vector<float>(reals.begin(), reals.end())};
  if (wanted == AttrKind::strings && (is_text || is_empty)) return {name, literal.strings};
  if (!literal.is_list) {
    if (wanted == AttrKind::integer && is_whole) return {name, literal.ints[0]};
    if (wanted == AttrKind::real && !is_text) return {name, static_cast<float>(reals[0])};
    if (wanted == AttrKind::string && is_text) return {name, literal.strings[0]};
  }
  throw Error(kind_mismatch(name, wanted, natural_kind(literal)));
}

Attribute ready_attribute(const std::string& name, Attribute attribute, AttrKind wanted) {
  attribute.name = name;
  if (wanted == AttrKind::undefined || wanted == attribute.kind) return attribute;
  if (!attribute.reference.empty()) throw Unresolved(kind_mismatch(name, wanted, attribute.kind));
  if (wanted == AttrKind::integer && attribute.kind == AttrKind::type)
    return {name, static_cast<int>(attribute.types()[0].elem)};
  throw Error(kind_mismatch(name, wanted, attribute.kind));
}

}  // namespace

Operand Operand::weak(Value* value, Category category) {
  Operand operand(value);
  operand.weak_category = category;
  return operand;
}

Operand Operand::of(Attribute attribute) {
  Operand operand;
  operand.attribute = std::make_shared<const Attribute>(std::move(attribute));
  return operand;
}

Operand Operand::of(Body body) {
  Operand operand;
  operand.body = std::make_shared<const Body>(std::move(body));
  return operand;
}

std::optional<int64_t> Operand::integer() const {
  if (!is_literal() || literal->is_list || literal->category > Category::integer) return std::nullopt;
  return literal->ints[0];
}

bool same_operand(const Operand& a, const Operand& b) {
  if (a.is_literal() && b.is_literal()) return *a.literal == *b.literal;
  if (a.tensor && b.tensor) return a.tensor.storage() == b.tensor.storage() && a.tensor.dims() == b.tensor.dims();
  return a.value == b.value && a.weak_category == b.weak_category && a.literal == b.literal && !a.tensor && !b.tensor &&
         a.attribute == b.attribute && a.body == b.body;
}

Attribute type_attribute(std::string name, Type type) {
  Attribute attribute(std::move(name), 0);
  attribute.kind = AttrKind::type;
  attribute.value = std::vector<Type>{std::move(type)};
  return attribute;
}

Attribute to_attribute(const std::string& name, const Operand& operand, AttrKind wanted) {
  if (operand.attribute) return ready_attribute(name, *operand.attribute, wanted);
  if (operand.is_literal()) {
    const Literal& literal = *operand.literal;
    return literal_attribute(name, literal, wanted == AttrKind::undefined ? natural_kind(literal) : wanted);
  }
  if (operand.tensor) {
    if (wanted == AttrKind::tensor || wanted == AttrKind::undefined) return {name, operand.tensor};
    if (operand.tensor.rank() > 1) throw Error(kind_mismatch(name, wanted, AttrKind::tensor));
    return literal_attribute(name, to_literal(operand.tensor), wanted);
  }
  if (operand.body) throw Error(kind_mismatch(name, wanted, AttrKind::graph));
  const std::string message = cat("the attribute ", quote(name), " must be known before the model runs");
  if (operand.is_weak()) throw Unresolved(message);
  throw Error(message);
}

}  // namespace onnxc::core
