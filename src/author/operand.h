// Operand: whatever a program may pass to an operator, as an input or as an attribute.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "author/literal.h"
#include "ir/graph.h"

namespace onnxc::core {

struct Body;

// Empty for an omitted input. A *weak* value is a literal that is only known at run time, such as a loop's index: it
// has the exact type of its category, and takes the type of the tensor that it meets.
struct Operand {
  Operand() = default;
  Operand(Value* strong) : value(strong) {}
  Operand(Literal known) : literal(std::make_shared<const Literal>(std::move(known))) {}
  Operand(Tensor constant) : tensor(std::move(constant)) {}
  static Operand weak(Value* value, Category category);
  static Operand of(Attribute attribute);
  static Operand of(Body body);

  bool is_none() const { return !value && !literal && !tensor && !attribute && !body; }
  bool is_literal() const { return literal && !value; }
  bool is_weak() const { return weak_category.has_value(); }
  bool is_untyped() const { return is_literal() || is_weak(); }
  bool is_typed() const { return (value && !is_weak()) || tensor; }
  Category category() const { return weak_category ? *weak_category : literal->category; }  // Of an untyped one.
  // The integer or boolean, if this is a scalar literal of one.
  std::optional<int64_t> integer() const;

  Value* value = nullptr;
  std::optional<Category> weak_category;
  std::shared_ptr<const Literal> literal;  // With a weak value: every literal that it may be, if those are known.
  Tensor tensor;
  // Only good as an attribute. With a weak value it is a reference to the attribute that supplies that value.
  std::shared_ptr<const Attribute> attribute;
  std::shared_ptr<const Body> body;
};
using Operands = std::vector<Operand>;

// Whether both are surely the same at run time.
bool same_operand(const Operand& a, const Operand& b);

// A graph attribute, written when the operator has said what its inputs are. It may be written more than once.
struct Body {
  std::function<Operands(const Values& inputs)> write;
  std::string name;
  struct Input {
    std::string name;
    std::optional<Type> type;
  };
  std::optional<std::vector<Input>> inputs;  // Absent if it takes any number.
  std::vector<std::optional<Type>> result_types;
};

struct NamedOperand {
  std::string name;
  Operand operand;
};

Attribute type_attribute(std::string name, Type type);
// `operand` as an attribute of kind `wanted`, or of its own kind if that is undefined. Not for bodies.
Attribute to_attribute(const std::string& name, const Operand& operand, AttrKind wanted);

}  // namespace onnxc::core
