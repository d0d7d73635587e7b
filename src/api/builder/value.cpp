// Values and their arithmetic.
#include "api/builder/access.h"
#include "author/indexing.h"

namespace onnxc::builder {

Value Access::wrap(const WorkspacePtr& workspace, core::Value* value) {
  Value wrapped;
  wrapped.workspace_ = workspace;
  // The name of an input of the model is binding.
  const bool is_bound = value->is_input() && &value->graph() == &workspace->model().graph();
  wrapped.value_ = is_bound ? value : workspace->named(value);
  return wrapped;
}

Values Access::wrap(const WorkspacePtr& workspace, const core::Values& values) {
  Values wrapped;
  for (core::Value* value : values) {
    if (value) wrapped.push_back(wrap(workspace, value));
  }
  return wrapped;
}

core::Value* Access::read(const WorkspacePtr& workspace, const Value& value) {
  if (value.workspace_ != workspace) throw UsageError("a value of another builder cannot be used here");
  return value.value_;
}

std::string Value::name() const { return value_->name; }
Type Value::type() const { return Access::wrap(core::to_type(workspace_->fact(value_))); }
Builder Value::builder() const { return Access::wrap(workspace_); }
std::string Value::op_type() const { return std::string(value_->producer() ? value_->producer()->op_type() : ""); }

std::vector<std::optional<Value>> Value::operands() const {
  std::vector<std::optional<Value>> operands;
  if (!value_->producer()) return operands;
  for (core::Value* input : value_->producer()->inputs())
    operands.push_back(input ? std::optional(Access::wrap(workspace_, input)) : std::nullopt);
  return operands;
}

Value Value::rename(const std::string& name) const {
  workspace_->rename(value_, name);
  return *this;
}

Value Value::declare(const Type& type) const {
  workspace_->declare_type(value_, Access::read(type));
  return *this;
}

Value Value::operator[](const Arg& index) const {
  const core::Index items{{.start = to_operand(workspace_, index)}};
  return Access::wrap(workspace_, core::subscript(*workspace_, value_, items).value);
}

Value apply_binary(core::Binary op, const Arg& a, const Arg& b) {
  const WorkspacePtr workspace = owner_of({a, b}, "this operator");
  const core::Operand left = to_operand(workspace, a), right = to_operand(workspace, b);
  return Access::wrap(workspace, core::binary(*workspace, op, left, right).value);
}

Value apply_unary(core::Unary op, const Value& a) {
  const WorkspacePtr& workspace = Access::workspace(a);
  return Access::wrap(workspace, core::unary(*workspace, op, Access::read(workspace, a)).value);
}

Value operator+(const Arg& a, const Arg& b) { return apply_binary(core::Binary::add, a, b); }
Value operator-(const Arg& a, const Arg& b) { return apply_binary(core::Binary::subtract, a, b); }
Value operator*(const Arg& a, const Arg& b) { return apply_binary(core::Binary::multiply, a, b); }
Value operator/(const Arg& a, const Arg& b) { return apply_binary(core::Binary::divide, a, b); }
Value operator%(const Arg& a, const Arg& b) { return apply_binary(core::Binary::modulo, a, b); }
Value operator&(const Arg& a, const Arg& b) { return apply_binary(core::Binary::bit_and, a, b); }
Value operator|(const Arg& a, const Arg& b) { return apply_binary(core::Binary::bit_or, a, b); }
Value operator^(const Arg& a, const Arg& b) { return apply_binary(core::Binary::bit_xor, a, b); }
Value operator==(const Arg& a, const Arg& b) { return apply_binary(core::Binary::equal, a, b); }
Value operator!=(const Arg& a, const Arg& b) { return apply_binary(core::Binary::not_equal, a, b); }
Value operator<(const Arg& a, const Arg& b) { return apply_binary(core::Binary::less, a, b); }
Value operator<=(const Arg& a, const Arg& b) { return apply_binary(core::Binary::less_equal, a, b); }
Value operator>(const Arg& a, const Arg& b) { return apply_binary(core::Binary::greater, a, b); }
Value operator>=(const Arg& a, const Arg& b) { return apply_binary(core::Binary::greater_equal, a, b); }
Value operator-(const Value& a) { return apply_unary(core::Unary::negate, a); }
Value operator~(const Value& a) { return apply_unary(core::Unary::invert, a); }
Value operator!(const Value& a) { return apply_unary(core::Unary::logical_not, a); }

}  // namespace onnxc::builder
