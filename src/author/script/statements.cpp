// Blocks, assignments and jumps.
#include "author/bodies.h"
#include "author/script/writer.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

bool is_group(const Expression& expression) {
  return expression.kind == Expression::Kind::tuple || expression.kind == Expression::Kind::list;
}

bool is_call(const Expression& expression) {
  return expression.kind == Expression::Kind::operator_call || expression.kind == Expression::Kind::function_call;
}

}  // namespace

// Each guard ends at the next statement that may jump, so that guards follow each other instead of nesting.
void Writer::write_block(const Block& block, const Names& live_after) {
  for (size_t next = 0; next < block.size();) {
    const auto write_until_jump = [&] {
      const Literal no = Literal::boolean(false);
      set_flags(no, no, no);
      for (size_t i = 0; i < result_names_.size(); ++i) variables_.erase(result_variable(i));
      for (bool may_jump = false; !may_jump && next < block.size(); ++next) {
        at(block[next].position, [&] { write_statement(block[next]); });
        may_jump = block[next].jumps.any() || block[next].always_jumps;
      }
      if (next == block.size() && flag(kSkipped).integer() == 0) keep_only(live_after);
    };
    const Operand skipped = flag(kSkipped);
    if (skipped.integer() == 1) return;
    const SourcePosition position = block[next].position;
    at(position, [&] {
      branch(
          skipped, position, [&] { keep_for_jump_targets(); }, write_until_jump);
    });
  }
  if (block.empty()) keep_only(live_after);
}

void Writer::write_statement(const Statement& statement) {
  using enum Statement::Kind;
  if (statement.is_loop()) return write_loop(statement);
  if (statement.kind == assign) return write_assignment(statement);
  if (statement.kind == return_values) return write_return(statement);
  if (statement.kind == define) return write_definition(statement);
  if (statement.kind == Statement::Kind::branch) {
    return Writer::branch(
        condition_of(*statement.values[0]), statement.position,
        [&] { write_block(statement.body, statement.live_after); },
        [&] { write_block(statement.orelse, statement.live_after); });
  }
  if (!targets_) throw Error("break and continue are only allowed inside a loop");
  keep_only(statement.kind == break_loop ? targets_->at_break : targets_->at_continue);
  set_flags(Literal::boolean(true), Literal::boolean(statement.kind == break_loop), Literal::boolean(false));
}

void Writer::write_assignment(const Statement& statement) {
  const Expression& source = *statement.values[0];
  if (statement.targets.empty()) return void(values_of(source, 0));
  const Expression& first = *statement.targets[0];
  const Operands values = is_group(first) ? values_of(source, first.parts.size()) : Operands{value_of(source)};
  if (source.kind == Expression::Kind::tuple && !is_group(first))
    refuse(source.position, "a variable cannot hold a tuple; unpack it, or write [a, b] for a vector");
  for (const ExpressionPtr& target : statement.targets) {
    if (is_group(*target) != is_group(first)) refuse(target->position, "all targets of an assignment must be alike");
    assign(*target, values, statement.annotation);
  }
}

Operands Writer::unpack(const Operand& whole, size_t count) {
  std::optional<int64_t> length = length_of(builder_, whole).integer();
  if (whole.value) {
    const Fact& fact = builder_.fact(whole.value);
    if (fact.shape) length = fact.shape->front().constant();
  }
  if (length && *length != static_cast<int64_t>(count))
    throw Error(cat("there are ", counted(*length, "value"), " to unpack, not ", count));
  Operands items;
  for (size_t i = 0; i < count; ++i) items.push_back(subscript(builder_, whole, {{.start = Literal::integer(i)}}));
  return items;
}

void Writer::assign(const Expression& target, const Operands& values, const std::optional<Type>& annotation) {
  at(target.position, [&] {
    if (is_group(target)) {
      const size_t count = target.parts.size();
      if (values.size() != count)
        throw Error(cat("there are ", counted(std::ssize(values), "value"), " to unpack, not ", count));
      for (size_t i = 0; i < count; ++i) {
        const Expression& part = *target.parts[i];
        assign(part, is_group(part) ? unpack(values[i], part.parts.size()) : Operands{values[i]});
      }
      return;
    }
    if (target.kind == Expression::Kind::subscript) {
      const Operand original = content_of(*target.parts[0]);
      return assign(*target.parts[0], {updated(builder_, original, index_of(target), values[0])});
    }
    if (target.kind == Expression::Kind::refusal) throw Error(target.text);
    if (target.kind != Expression::Kind::variable)
      throw Error("only a local variable, or a part of one, can be assigned to");
    std::optional<Type> type = annotation;
    if (options_.local_types && options_.local_types->contains(target.text))
      type = options_.local_types->at(target.text);
    if (!type || options_.annotations == Annotations::ignored) return bind(target.text, values[0], target.position);
    Value* value = annotated(values[0], *type, quote(target.text)).value;
    const Type stated = options_.annotations == Annotations::shapes ? *type : unranked(*type);
    if (!declare_unranked(builder_.fact(value))) builder_.facts().assume(value, stated);
    if (value->producer() && !value->declared) value->declared = declare(stated);
    bind(target.text, value, target.position);
  });
}

void Writer::write_return(const Statement& statement) {
  const Expression& source = *statement.values[0];
  const bool is_tuple = source.kind == Expression::Kind::tuple;
  const size_t declared = options_.results.size();
  const Operands values = is_tuple || is_call(source) ? values_of(source, is_tuple || declared < 2 ? 0 : declared)
                                                      : Operands{value_of(source)};
  if (values.empty()) refuse(source.position, "a function must return at least one value");
  if (declared > 0 && values.size() != declared)
    refuse(source.position,
           cat("this returns ", counted(std::ssize(values), "value"), ", but ", declared, " are declared"));
  const bool is_first = result_names_.empty();
  if (!is_first && values.size() != result_names_.size()) {
    refuse(source.position, cat("this returns ", counted(std::ssize(values), "value"), ", but the return at line ",
                                first_return_.line, " gives ", result_names_.size()));
  }
  if (is_first) first_return_ = source.position;
  result_names_.resize(values.size());
  keep_only({});
  for (size_t i = 0; i < values.size(); ++i) {
    const Expression& part = is_tuple ? *source.parts[i] : source;
    const std::string name = part.kind == Expression::Kind::variable ? part.text : "";
    result_names_[i] = is_first || result_names_[i] == name ? name : "";
    const std::optional<Type>& type =
        i < declared && options_.results[i] ? options_.results[i] : options_.other_results;
    at(part.position, [&] {
      const std::string what = values.size() == 1 ? "the result" : cat("result ", i + 1);
      const Operand result = type ? annotated(values[i], *type, what) : values[i];
      if (result.is_none()) throw Error(cat(what, " is None, but a model's results are tensors"));
      bind(result_variable(i), result, part.position);
    });
  }
  const Literal yes = Literal::boolean(true);
  set_flags(yes, yes, yes);
}

void Writer::write_definition(const Statement& statement) {
  const Definition& nested = *statement.nested;
  auto captured = std::make_shared<Variables>();
  for (const std::string& name : nested.read_first) {
    const auto found = variables_.find(name);
    if (!nested.locals.contains(name) && found != variables_.end()) captured->insert(*found);
  }
  variables_[nested.name] = {.position = statement.position, .nested = &nested, .captured = std::move(captured)};
}

}  // namespace onnxc::core::script
