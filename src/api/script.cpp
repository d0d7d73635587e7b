// The public constructors of a script's syntax tree.
#include "onnxc/script.h"

#include "api/model_access.h"
#include "author/script/compile.h"
#include "author/script/decompile.h"
#include "format/read.h"
#include "format/write.h"
#include "support/files.h"
#include "support/text.h"

namespace onnxc {

struct core::script::Access {
  using Exprs = std::vector<onnxc::script::Expr>;

  static ExpressionPtr constant(Operand value) {
    return std::make_shared<const Expression>(Expression{.constant = std::move(value)});
  }

  static Expressions unwrap(const Exprs& wrapped) {
    Expressions expressions;
    for (const onnxc::script::Expr& each : wrapped) expressions.push_back(each.expression_);
    return expressions;
  }

  static Block unwrap(const onnxc::script::Block& wrapped) {
    Block block;
    for (const onnxc::script::Stmt& each : wrapped) block.push_back(*each.statement_);
    return block;
  }

  static onnxc::script::Expr expression(Expression::Kind kind, std::string text, const Exprs& parts,
                                        DefinitionPtr callee = nullptr) {
    onnxc::script::Expr wrapped;
    wrapped.expression_ = std::make_shared<const Expression>(
        Expression{.kind = kind, .text = std::move(text), .parts = unwrap(parts), .callee = std::move(callee)});
    return wrapped;
  }

  static onnxc::script::Stmt statement(Statement::Kind kind, const Exprs& targets = {}, const Exprs& values = {},
                                       const onnxc::script::Block& body = {}, const onnxc::script::Block& orelse = {}) {
    onnxc::script::Stmt wrapped;
    wrapped.statement_ = std::make_shared<const Statement>(
        Statement{kind, {}, unwrap(targets), unwrap(values), unwrap(body), unwrap(orelse)});
    return wrapped;
  }
};

std::string to_script(const Model& model, const std::filesystem::path& weights_file,
                      const std::string& weights_reference) {
  core::script::Decompiled decompiled = core::script::decompile(core::ModelAccess::read(model), weights_reference);
  if (decompiled.weights) core::write_file(*decompiled.weights, core::from_path(weights_file));
  return std::move(decompiled.source);
}

namespace script {
namespace {

using core::Literal;
using core::script::Access;
using ExprKind = core::script::Expression::Kind;
using StmtKind = core::script::Statement::Kind;

}  // namespace

Expr::Expr() : expression_(Access::constant({})) {}
Expr::Expr(bool literal) : expression_(Access::constant(Literal::boolean(literal))) {}
Expr::Expr(int literal) : Expr(int64_t{literal}) {}
Expr::Expr(int64_t literal) : expression_(Access::constant(Literal::integer(literal))) {}
Expr::Expr(double literal) : expression_(Access::constant(Literal::real(literal))) {}
Expr::Expr(const char* literal) : expression_(Access::constant(Literal::string(literal))) {}
Expr Expr::operator[](const Expr& index) const { return Access::expression(ExprKind::subscript, {}, {*this, index}); }

Expr var(std::string name) {
  if (name.empty() || name.starts_with('<')) throw UsageError("a variable needs a name that does not start with '<'");
  return Access::expression(ExprKind::variable, std::move(name), {});
}
Expr list(const std::vector<Expr>& items) { return Access::expression(ExprKind::list, {}, items); }
Expr tuple(const std::vector<Expr>& items) { return Access::expression(ExprKind::tuple, {}, items); }

Expr op(std::string name, const std::vector<Expr>& inputs, const std::vector<Named>& named) {
  std::vector<Expr> parts = inputs;
  for (const Named& each : named) parts.push_back(Access::expression(ExprKind::keyword, each.name, {each.value}));
  return Access::expression(ExprKind::operator_call, std::move(name), parts);
}

Expr operator+(const Expr& a, const Expr& b) { return Access::expression(ExprKind::binary, "+", {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return Access::expression(ExprKind::binary, "-", {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return Access::expression(ExprKind::binary, "*", {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return Access::expression(ExprKind::binary, "/", {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return Access::expression(ExprKind::binary, "%", {a, b}); }
Expr operator==(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, "==", {a, b}); }
Expr operator!=(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, "!=", {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, "<", {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, "<=", {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, ">", {a, b}); }
Expr operator>=(const Expr& a, const Expr& b) { return Access::expression(ExprKind::comparison, ">=", {a, b}); }
Expr operator-(const Expr& a) { return Access::expression(ExprKind::unary, "-", {a}); }
Expr operator!(const Expr& a) { return Access::expression(ExprKind::unary, "not", {a}); }
Expr operator&&(const Expr& a, const Expr& b) { return Access::expression(ExprKind::both, {}, {a, b}); }
Expr operator||(const Expr& a, const Expr& b) { return Access::expression(ExprKind::either, {}, {a, b}); }

Stmt assign(const Expr& target, const Expr& value) { return Access::statement(StmtKind::assign, {target}, {value}); }
Stmt if_(const Expr& condition, const Block& then, const Block& otherwise) {
  return Access::statement(StmtKind::branch, {}, {condition}, then, otherwise);
}
Stmt while_(const Expr& condition, const Block& body, const Block& otherwise) {
  return Access::statement(StmtKind::while_loop, {}, {condition}, body, otherwise);
}
Stmt for_range(const Expr& index, const Expr& start, const Expr& stop, const Expr& step, const Block& body,
               const Block& otherwise) {
  return Access::statement(StmtKind::for_range, {index}, {start, stop, step}, body, otherwise);
}
Stmt for_each(const Expr& row, const Expr& tensor, const Block& body, const Block& otherwise) {
  return Access::statement(StmtKind::for_each, {row}, {tensor}, body, otherwise);
}
Stmt break_() { return Access::statement(StmtKind::break_loop); }
Stmt continue_() { return Access::statement(StmtKind::continue_loop); }
Stmt return_(const std::vector<Expr>& results) {
  return Access::statement(StmtKind::return_values, {}, {results.size() == 1 ? results[0] : tuple(results)});
}

Function::Function(std::string name, const std::vector<Input>& inputs, const Block& body) {
  if (name.empty()) throw UsageError("a function needs a name");
  core::script::Definition definition{.name = std::move(name), .body = Access::unwrap(body)};
  for (const Input& input : inputs) {
    definition.parameters.push_back({.name = input.name});
    if (!input.type.empty()) definition.parameters.back().type = core::parse_type(input.type);
  }
  definition_ = core::script::define(std::move(definition));
}

Expr Function::operator()(const std::vector<Expr>& arguments) const {
  if (arguments.size() != definition_->parameters.size()) {
    throw UsageError(core::cat(core::quote(definition_->name), " takes ",
                               core::counted(std::ssize(definition_->parameters), "argument"), ", not ",
                               arguments.size()));
  }
  return Access::expression(ExprKind::function_call, {}, arguments, definition_);
}

Model Function::to_model(int opset) const {
  return core::ModelAccess::wrap(core::script::compile_model(*definition_, {.opset = opset}));
}

}  // namespace script
}  // namespace onnxc
