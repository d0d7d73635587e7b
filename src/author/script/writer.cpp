// A function's entry and exit, its variables, and the places of its errors.
#include "author/script/writer.h"

#include "support/text.h"

namespace onnxc::core::script {

std::string result_variable(size_t position) { return cat("<result ", position + 1); }

bool same_binding(const Binding& a, const Binding& b) {
  return a.fault == b.fault && a.captured == b.captured && same_operand(a.operand, b.operand);
}

Diagnostic diagnostic_at(const Definition& definition, SourcePosition position, std::string message) {
  Diagnostic diagnostic{.message = std::move(message), .line = position.line, .column = position.column};
  if (!definition.source) return diagnostic.path = quote(definition.name), diagnostic;
  diagnostic.file = definition.source->file;
  const std::vector<std::string>& lines = definition.source->lines;
  if (position.line >= 1 && position.line <= std::ssize(lines)) diagnostic.excerpt = lines[position.line - 1];
  return diagnostic;
}

Writer::Writer(Compilation& builder, const Definition& definition, WriterOptions options)
    : builder_(builder), definition_(definition), options_(std::move(options)) {}

void Writer::refuse(SourcePosition position, std::string message) const {
  throw Error(diagnostic_at(definition_, position, std::move(message)));
}

// The builder knows nothing of the source, so its errors get their place here. The innermost place wins.
void Writer::at(SourcePosition position, const Action& action) const {
  try {
    action();
  } catch (const Error& error) {
    const Diagnostic& raised = error.diagnostics().front();
    if (raised.line > 0 || !raised.path.empty()) throw;
    const Diagnostic placed = diagnostic_at(definition_, position, raised.message);
    if (dynamic_cast<const Unresolved*>(&error)) throw Unresolved(placed);
    throw Error(placed);
  }
}

const Binding& Writer::read(const std::string& name, SourcePosition position) const {
  const auto found = variables_.find(name);
  if (found == variables_.end() || (found->second.fault && found->second.fault->message.empty())) {
    if (!definition_.locals.contains(name) && found == variables_.end()) refuse(position, cat("Unbound name: ", name));
    refuse(position, cat(quote(name), " is not assigned on every path that leads here; give it a value first"));
  }
  const Binding& binding = found->second;
  if (!binding.fault) return binding;
  Diagnostic diagnostic = *binding.fault;
  if (!is_hidden(name) && position.line > 0) diagnostic.notes.push_back(cat("it is read at line ", position.line));
  if (binding.is_unresolved) throw Unresolved(diagnostic);
  throw Error(diagnostic);
}

void Writer::bind(const std::string& name, Operand operand, SourcePosition position) {
  if (operand.value && operand.value->name.empty() && !is_hidden(name)) operand.value->name = name;
  variables_[name] = {std::move(operand), position};
}

void Writer::set_flags(const Operand& skipped, const Operand& stopped, const Operand& returned) {
  bind(kSkipped, skipped);
  bind(kStopped, stopped);
  bind(kReturned, returned);
}

void Writer::keep_only(const Names& live, const Names& also_live) {
  std::erase_if(variables_, [&](const auto& entry) {
    return !is_hidden(entry.first) && !live.contains(entry.first) && !also_live.contains(entry.first);
  });
}

void Writer::keep_for_jump_targets() {
  targets_ ? keep_only(targets_->at_break, targets_->at_continue) : keep_only({});
}

Operand Writer::annotated(const Operand& operand, const Type& type, const std::string& what) {
  if (options_.annotations == Annotations::ignored) return operand;
  const bool is_optional = type.kind == TypeKind::optional && type.inner;
  if (is_optional && (!operand.value || builder_.fact(operand.value).kind != TypeKind::optional)) {
    if (!operand.is_none()) return builder_.emit(Op::Optional, {annotated(operand, *type.inner, what).value});
    return builder_.emit(Op::Optional, {}, {type_attribute("type", *type.inner)});
  }
  if (operand.is_none()) throw Error(cat(what, " is None, but is declared as ", to_string(type)));
  Value* value = builder_.materialize(is_optional ? operand : unwrapped(operand), {type.elem});
  if (const ElemType elem = builder_.elem(value);
      elem != type.elem && elem != ElemType::undefined && type.kind == TypeKind::tensor)
    throw Error(cat(what, " is ", to_string(elem), ", but is declared as ", to_string(type.elem)));
  const Type enforced = options_.annotations == Annotations::shapes ? type : unranked(type);
  require_compatible(builder_.fact(value), enforced, what);
  return value;
}

Operands Writer::write(const Operands& arguments, const Variables& captured) {
  variables_ = captured;
  const auto unassigned = std::make_shared<const Diagnostic>();
  for (const std::string& name : definition_.read_first) {
    if (definition_.locals.contains(name)) variables_[name] = {.fault = unassigned};
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    bind(definition_.parameters[i].name, arguments[i], definition_.parameters[i].position);
  const Literal no = Literal::boolean(false);
  set_flags(no, no, no);
  write_block(definition_.body, {});
  if (flag(kSkipped).integer() != 1 || !variables_.contains(result_variable(0))) {
    Diagnostic diagnostic = diagnostic_at(definition_, definition_.last_statement,
                                          cat(quote(definition_.name), " must end in a return on every path"));
    if (definition_.source) diagnostic.notes.push_back(cat("it is defined at line ", definition_.position.line));
    throw Error(diagnostic);
  }
  Operands results;
  for (size_t i = 0; i < result_names_.size(); ++i) results.push_back(read(result_variable(i), {}).operand);
  return results;
}

Values Writer::write_values(const Operands& arguments) {
  Values values;
  const Operands results = write(arguments);
  at(first_return_, [&] {
    for (const Operand& result : results) values.push_back(builder_.materialize(result));
  });
  return values;
}

}  // namespace onnxc::core::script
