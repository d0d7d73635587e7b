// Expressions and calls.
#include <algorithm>

#include "author/arithmetic.h"
#include "author/call.h"
#include "author/script/writer.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

using Kind = Expression::Kind;

bool takes_optionals(const std::string& name) {
  return name.starts_with("Optional") || name == "Identity" || name == "Loop";
}

Operand as_flag(const Operand& condition) {
  return condition.value ? Operand::weak(condition.value, Category::boolean) : condition;
}

Binary binary_named(const std::string& symbol) {
  const std::optional<Binary> op = parse_binary(symbol);
  if (!op) throw Error(cat("the operator ", quote(symbol), " is not supported"));
  return *op;
}

[[noreturn]] void rethrow_with_note(const Error& error, std::string note) {
  Diagnostic diagnostic = error.diagnostics().front();
  if (diagnostic.line > 0) diagnostic.notes.push_back(std::move(note));
  if (dynamic_cast<const Unresolved*>(&error)) throw Unresolved(diagnostic);
  throw Error(diagnostic);
}

}  // namespace

void Writer::note_types(const Expression& expression, const Operands& operands) const {
  if (!options_.sites || expression.site < 0) return;
  std::vector<SiteType>& types = (*options_.sites)[expression.site];
  types.clear();
  for (const Operand& operand : operands)
    types.push_back({operand.value ? to_type(builder_.fact(operand.value)) : Type{}, operand.is_weak()});
}

Operand Writer::value_of(const Expression& expression) {
  Operand result;
  at(expression.position, [&] { result = evaluate(expression); });
  if (expression.kind != Kind::operator_call) note_types(expression, {result});
  return result;
}

Operand Writer::unwrapped(const Operand& operand) {
  if (!operand.value || !builder_.decide(builder_.fact(operand.value).kind == TypeKind::optional)) return operand;
  return builder_.emit(Op::OptionalGetElement, {operand.value});
}

// An optional stands for what it holds, as it does in Python.
Operand Writer::content_of(const Expression& expression) { return unwrapped(value_of(expression)); }

// With `wanted` 0, as many as there are.
Operands Writer::values_of(const Expression& expression, size_t wanted) {
  Operands values;
  at(expression.position, [&] {
    if (expression.kind == Kind::tuple || expression.kind == Kind::list) {
      for (const ExpressionPtr& part : expression.parts) values.push_back(value_of(*part));
    } else if (expression.kind == Kind::operator_call) {
      values = call_operator_of(expression, wanted);
    } else if (expression.kind == Kind::function_call) {
      values = call_function_of(expression);
    } else {
      values = wanted > 0 ? unpack(content_of(expression), wanted) : Operands{value_of(expression)};
    }
  });
  return values;
}

Operand Writer::condition_of(const Expression& expression) {
  Operand result;
  at(expression.position, [&] {
    if (expression.kind == Kind::both || expression.kind == Kind::either) {
      result = short_circuit(expression, 0, true);
    } else if (expression.kind == Kind::unary && expression.text == "not") {
      const Operand inner = condition_of(*expression.parts[0]);
      result = inner.value ? Operand(builder_.emit(Op::Not, {inner.value})) : Literal::boolean(inner.integer() == 0);
    } else {
      result = truth(builder_, content_of(expression));
    }
  });
  return as_flag(result);
}

Operand Writer::short_circuit(const Expression& expression, size_t first, bool as_condition) {
  const Expression& part = *expression.parts[first];
  Operand left = as_condition ? condition_of(part) : value_of(part);
  if (first + 1 == expression.parts.size()) return left;
  const bool is_and = expression.kind == Kind::both;
  const std::function<Operand()> rest = [&] { return short_circuit(expression, first + 1, as_condition); };
  const std::function<Operand()> decided = [&] { return as_condition ? Literal::boolean(!is_and) : left; };
  return select(as_condition ? left : truth(builder_, left), expression.position, is_and ? rest : decided,
                is_and ? decided : rest);
}

Operand Writer::apply_comparison(const std::string& symbol, const Operand& a, const Operand& b) {
  const bool is_identity = symbol == "is" || symbol == "is not";
  if (symbol == "in" || symbol == "not in") {
    if (!b.is_literal() || !b.literal->is_list) throw Error("'in' needs a list of literals on its right");
    Operand found = Literal::boolean(false);
    for (int64_t i = 0; i < b.literal->size(); ++i)
      found = binary(builder_, Binary::bit_or, found,
                     as_flag(truth(builder_, binary(builder_, Binary::equal, a, b.literal->item(i)))));
    return symbol == "in" ? found : unary(builder_, Unary::logical_not, found);
  }
  if (!a.is_none() && !b.is_none() && is_identity) throw Error("'is' can only compare with None; write ==");
  if ((!a.is_none() && !b.is_none()) || (!is_identity && symbol != "==" && symbol != "!="))
    return binary(builder_, binary_named(symbol), unwrapped(a), unwrapped(b));
  const Operand& other = a.is_none() ? b : a;
  const bool is_optional = other.value && builder_.decide(builder_.fact(other.value).kind == TypeKind::optional);
  const Operand is_present =
      is_optional ? as_flag(builder_.emit(Op::OptionalHasElement, {other.value})) : Literal::boolean(!other.is_none());
  return symbol == "is not" || symbol == "!=" ? is_present : unary(builder_, Unary::logical_not, is_present);
}

Operand Writer::compare(const Expression& expression, const Operand& left, size_t link) {
  const Operand right = value_of(*expression.parts[link + 1]);
  Operand holds = apply_comparison(split(expression.text, ',')[link], left, right);
  if (link + 2 == expression.parts.size()) return holds;
  return select(
      truth(builder_, holds), expression.position, [&] { return compare(expression, right, link + 1); },
      [&] { return holds; });
}

Index Writer::index_of(const Expression& subscript) {
  Index index;
  for (size_t i = 1; i < subscript.parts.size(); ++i) {
    const Expression& item = *subscript.parts[i];
    if (item.kind == Kind::slice) {
      index.push_back(
          {IndexItem::Kind::slice, content_of(*item.parts[0]), content_of(*item.parts[1]), content_of(*item.parts[2])});
    } else {
      index.push_back(item.kind == Kind::ellipsis ? IndexItem{IndexItem::Kind::ellipsis}
                                                  : IndexItem{.start = content_of(item)});
    }
  }
  return index;
}

// A call with several results is a tuple, from which a literal picks one.
Operand Writer::subscript_of(const Expression& expression) {
  const Expression& data = *expression.parts[0];
  const bool is_call = data.kind == Kind::operator_call || data.kind == Kind::function_call;
  const Operands whole = is_call ? values_of(data, 0) : Operands{content_of(data)};
  const Index index = index_of(expression);
  if (whole.size() == 1) return subscript(builder_, whole[0], index);
  const bool is_one = index.size() == 1 && index[0].kind == IndexItem::Kind::select;
  const int64_t count = std::ssize(whole), position = is_one ? index[0].start.integer().value_or(count) : count;
  if (position < -count || position >= count)
    throw Error(cat("this call has ", count, " results, so its index must be a literal below that"));
  return whole[(position + count) % count];
}

// A loop's index is a literal, for which `i / 2` is a float. But it is an INT64 too, so beside an integer tensor the
// quotient is truncated.
Operand Writer::arithmetic(const Expression& expression) {
  Operands sides{content_of(*expression.parts[0]), content_of(*expression.parts[1])};
  for (const int i : {0, 1}) {
    const Operand& other = sides[1 - i];
    if (!sides[i].is_weak() || !quotients_.contains(sides[i].value) || !other.is_typed()) continue;
    if (!builder_.decide(is_integer(builder_.like(other).elem))) continue;
    sides[i] = Operand::weak(builder_.cast(sides[i].value, ElemType::int64), Category::integer);
    note_types(*expression.parts[i], {sides[i]});
  }
  Operand result = binary(builder_, binary_named(expression.text), sides[0], sides[1]);
  const auto is_whole = [](const Operand& side) { return side.is_untyped() && side.category() == Category::integer; };
  if (expression.text == "/" && is_whole(sides[0]) && is_whole(sides[1])) quotients_.insert(result.value);
  return result;
}

Operand Writer::evaluate(const Expression& expression) {
  const Expressions& parts = expression.parts;
  switch (expression.kind) {
    case Kind::constant:
      return expression.constant;
    case Kind::variable: {
      const Binding& binding = read(expression.text, expression.position);
      return binding.nested ? graph_argument(binding, expression) : binding.operand;
    }
    case Kind::unary: {
      const std::optional<Unary> op = parse_unary(expression.text);
      if (!op) throw Error(cat("the operator ", quote(expression.text), " is not supported"));
      return unary(builder_, *op, content_of(*parts[0]));
    }
    case Kind::binary:
      return arithmetic(expression);
    case Kind::comparison:
      return compare(expression, value_of(*parts[0]), 0);
    case Kind::both:
    case Kind::either:
      return short_circuit(expression, 0, false);
    case Kind::conditional:
      return select(
          condition_of(*parts[0]), expression.position, [&] { return value_of(*parts[1]); },
          [&] { return value_of(*parts[2]); });
    case Kind::list:
    case Kind::tuple:
      return make_list(builder_, values_of(expression, 0));
    case Kind::subscript:
      return subscript_of(expression);
    case Kind::shape:
      return apply(builder_, Op::Shape, {content_of(*parts[0])});
    case Kind::length:
      return length_of(builder_, content_of(*parts[0]));
    case Kind::operator_call:
    case Kind::function_call: {
      const Operands results = values_of(expression, 0);
      if (results.size() == 1) return results[0];
      const std::string& name = expression.callee ? expression.callee->name : expression.text;
      throw Error(cat(name, " has ", results.size(), " results here; unpack them, as in `a, b = ...`"));
    }
    case Kind::refusal:
      throw Error(expression.text);
    default:
      throw Error("this can only stand inside an index or a call");
  }
}

Operands Writer::call_operator_of(const Expression& expression, size_t wanted) {
  Call call{{expression.domain, expression.text, {}},
            {},
            {},
            static_cast<int>(wanted),
            expression.version,
            expression.is_unchecked};
  const bool unwraps = expression.domain.empty() && !takes_optionals(expression.text);
  for (const ExpressionPtr& part : expression.parts) {
    const Expression& argument = part->kind == Kind::keyword ? *part->parts[0] : *part;
    const Operand operand = unwraps ? content_of(argument) : value_of(argument);
    part->kind == Kind::keyword ? call.named.push_back({part->text, operand}) : call.positional.push_back(operand);
  }
  // What depends on an omitted argument is then not compiled.
  const bool asks_of_variable = expression.text == "OptionalHasElement" && call.positional.size() == 1 &&
                                expression.parts[0]->kind == Kind::variable;
  if (asks_of_variable && call.positional[0].is_none()) return {Literal::boolean(false)};
  // Without state, an omitted condition would be dropped, and the Loop have too few inputs.
  if (expression.text == "Loop" && call.positional.size() == 2 && call.positional[1].is_none())
    call.positional[1] = Literal::boolean(true);
  // The type that a literal takes there is that of the sequence's elements, which CastLike cannot follow.
  builder_.decide(expression.text == "SequenceInsert" && call.positional.size() > 1 && call.positional[1].is_untyped());
  const Values outputs = call_operator(builder_, call);
  Operands results(outputs.begin(), outputs.end());
  note_types(expression, results);
  return results;
}

Operands Writer::call_function_of(const Expression& call) {
  Operands arguments;
  for (const ExpressionPtr& part : call.parts) arguments.push_back(value_of(*part));
  try {
    return builder_.call(*call.callee, arguments);
  } catch (const Error& error) {
    const std::string file = definition_.source ? definition_.source->file : "";
    rethrow_with_note(error, cat(quote(call.callee->name), " is called at ", file, ':', call.position.line, ':',
                                 call.position.column));
  }
}

Operand Writer::graph_argument(const Binding& binding, const Expression& use) {
  const Definition& nested = *binding.nested;
  for (const std::string& name : nested.read_first) {
    const auto now = variables_.find(name);
    const auto then = binding.captured->find(name);
    if (nested.locals.contains(name) || now == variables_.end()) continue;
    if (then != binding.captured->end() && same_binding(now->second, then->second)) continue;
    Diagnostic diagnostic =
        diagnostic_at(definition_, use.position,
                      cat("Outer scope variable ", quote(name), " is rebound between the definition of ",
                          quote(nested.name), " and this use; define the graph later"));
    diagnostic.notes.push_back(cat("the graph is defined at line ", binding.position.line,
                                   ", and the variable is set at line ", now->second.position.line));
    throw Error(diagnostic);
  }
  Body body{.name = nested.name, .inputs = std::vector<Body::Input>{}};
  const auto stated = [&](const std::optional<Type>& type) -> std::optional<Type> {
    if (!type || options_.annotations == Annotations::ignored) return std::nullopt;
    return options_.annotations == Annotations::shapes ? *type : unranked(*type);
  };
  for (const Parameter& parameter : nested.parameters) body.inputs->push_back({parameter.name, stated(parameter.type)});
  for (const std::optional<Type>& type : nested.results)
    body.result_types.push_back(type && type->dims ? stated(type) : std::nullopt);
  body.write = [this, &nested, captured = binding.captured](const Values& inputs) {
    return Writer(builder_, nested, {options_.annotations, nested.results, options_.sites})
        .write({inputs.begin(), inputs.end()}, *captured);
  };
  return Operand::of(std::move(body));
}

}  // namespace onnxc::core::script
