// Compares inferred types with the operators' constraints, and inferred types and shapes with the declared ones.
#include <algorithm>
#include <array>

#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool is_known_elem(ElemType type) { return type > ElemType::undefined && static_cast<int>(type) < kElemTypeCount; }

// Runtimes make a sparse tensor dense where an operator needs that.
TypeKind dense_kind(TypeKind kind) { return kind == TypeKind::sparse_tensor ? TypeKind::tensor : kind; }

// Each of A and B is a Fact or a Type.
template <class A, class B>
bool differ_in_type(const A& a, const B& b) {
  if (a.kind == TypeKind::unknown || b.kind == TypeKind::unknown) return false;
  if (dense_kind(a.kind) != dense_kind(b.kind)) return true;
  if (a.elem != b.elem && a.elem != ElemType::undefined && b.elem != ElemType::undefined) return true;
  return a.inner && b.inner && differ_in_type(*a.inner, *b.inner);
}

bool differ_in_shape(const Fact& fact, const Type& type) {
  if (!fact.shape || !type.dims) return false;
  if (fact.shape->size() != type.dims->size()) return true;
  for (size_t axis = 0; axis < fact.shape->size(); ++axis) {
    const int64_t declared = (*type.dims)[axis].size.value_or(-1);
    if (declared >= 0 && (*fact.shape)[axis].constant().value_or(declared) != declared) return true;
  }
  return false;
}

// What is not known of the type counts in its favour.
bool admits(const TypeConstraint& constraint, const Fact& fact) {
  const Fact* part = &fact;
  const auto enter = [&](TypeKind kind) {
    if (!part || part->kind != kind) return false;
    part = part->inner.get();
    return true;
  };
  const bool is_optional = enter(TypeKind::optional), is_sequence = enter(TypeKind::sequence);
  if (!is_sequence && (!part || part->kind == TypeKind::unknown)) return true;
  const ElemTypeSet types = is_optional ? (is_sequence ? constraint.optional_sequences : constraint.optional_tensors)
                                        : (is_sequence ? constraint.sequences : constraint.tensors);
  if (!part || part->kind == TypeKind::unknown) return types != 0 || constraint.other;
  if (dense_kind(part->kind) != TypeKind::tensor) return constraint.other;
  return is_known_elem(part->elem) ? contains(types, part->elem) : types != 0;
}

std::string describe_constraint(const TypeConstraint& constraint) {
  std::vector<std::string> choices;
  const ElemTypeSet listed = constraint.tensors != 0 ? constraint.tensors : constraint.sequences;
  for (int number = 1; number < kElemTypeCount; ++number) {
    const auto type = static_cast<ElemType>(number);
    if (contains(listed, type)) choices.push_back(to_string(type));
  }
  if (constraint.tensors == 0 && !choices.empty()) return cat("a sequence of ", one_of(choices));
  if (constraint.sequences != 0) choices.emplace_back("a sequence");
  if ((constraint.optional_tensors | constraint.optional_sequences) != 0) choices.emplace_back("an optional");
  if (constraint.other) choices.emplace_back("a map");
  return one_of(choices);
}

// ", and from opset 14 also this type", if a later version of the operator would take it.
std::string hint_at_later_opset(const Schema& schema, int i, bool is_input, const Fact& fact) {
  for (const Schema& later : schema_versions(schema.op)) {
    const Parameter* parameter = is_input ? later.input(i) : later.output(i);
    if (later.since > schema.since && parameter && admits(later.constraints[parameter->constraint], fact)) {
      return cat("; opset ", later.since, " allows this type too");
    }
  }
  return {};
}

void report_type(const Node& node, const Schema& schema, int i, bool is_input, const Facts& facts, Findings& findings) {
  const Value& value = is_input ? *node.input(i) : *node.output(i);
  const Parameter& parameter = is_input ? *schema.input(i) : *schema.output(i);
  // Runtimes turn a Constant into an initializer without looking at its schema.
  findings.add(
      node.is(Op::Constant) ? Gravity::formality : Gravity::fatal, node,
      cat(describe_value(value, facts), ", which ", node.op_type(), is_input ? " does not take" : " cannot give"),
      cat("in opset ", node.opset(), ", ", quote(parameter.name), " must be ",
          describe_constraint(schema.constraints[parameter.constraint]),
          hint_at_later_opset(schema, i, is_input, facts.of(&value))));
}

// `role` is "input", "output" or "value". The gravities are those of a wrong type and of a wrong shape.
void compare_with_declaration(const Graph& graph, const Node* place, std::string_view role, const std::string& name,
                              const Fact& fact, const Type& declared, std::array<Gravity, 2> gravities,
                              Findings& findings) {
  const bool wrong_type = differ_in_type(fact, declared);
  if (!wrong_type && !differ_in_shape(fact, declared)) return;
  if (place && findings.is_broken(*place)) return;
  std::string message =
      cat("the ", role, ' ', quote(name), " is declared as ", to_string(declared), ", but is ", to_string(fact));
  const Gravity gravity = gravities[wrong_type ? 0 : 1];
  place ? findings.add(gravity, *place, std::move(message)) : findings.add(gravity, graph, std::move(message));
}

Fact fact_of_default(const Tensor& tensor) {
  return Fact::tensor(tensor.type(), Shape(tensor.dims().begin(), tensor.dims().end()));
}

}  // namespace

bool types_differ(const Fact& a, const Fact& b) { return differ_in_type(a, b); }

std::string describe_value(const Value& value, const Facts& facts) {
  return cat(quote(value.name), " is ", to_string(facts.of(&value)));
}

void check_operand_types(const Node& node, const Schema& schema, const Facts& facts, Findings& findings) {
  std::array<const Value*, 16> first_of_constraint{};
  for (int i = 0; i < node.input_count(); ++i) {
    const Value* input = node.input(i);
    const Parameter* parameter = input ? schema.input(i) : nullptr;
    if (!parameter) continue;
    const Fact& fact = facts.of(input);
    if (!admits(schema.constraints[parameter->constraint], fact)) {
      report_type(node, schema, i, true, facts, findings);
      continue;
    }
    if (parameter->arity == Arity::variadic && !parameter->homogeneous) continue;
    if (parameter->constraint >= first_of_constraint.size()) continue;
    const Value*& first = first_of_constraint[parameter->constraint];
    if (first && types_differ(facts.of(first), fact)) {
      return findings.add(Gravity::fatal, node, cat("the inputs of ", node.op_type(), " differ in type"),
                          cat(describe_value(*first, facts), " and ", describe_value(*input, facts),
                              "; they must have one type, so Cast one of them"));
    }
    if (!first && (fact.elem != ElemType::undefined || fact.inner)) first = input;
  }
  for (int i = 0; i < node.output_count() && !findings.is_broken(node); ++i) {
    const Parameter* parameter = node.output(i) ? schema.output(i) : nullptr;
    if (parameter && !admits(schema.constraints[parameter->constraint], facts.of(node.output(i)))) {
      report_type(node, schema, i, false, facts, findings);
    }
  }
}

void check_declarations(const Graph& graph, const Facts& facts, Findings& findings) {
  // A body may never run, or be declared with the sizes of its first iteration.
  const Gravity stale_shape = graph.owner() ? Gravity::remark : Gravity::tolerated;
  const auto compare = [&](const Value& value, std::string_view role, const Fact& fact, Gravity wrong_type) {
    if (const Type* declared = value.declared_type()) {
      compare_with_declaration(graph, value.producer(), role, value.name, fact, *declared, {wrong_type, stale_shape},
                               findings);
    }
  };
  for (const Value* input : graph.inputs()) {
    if (input->initializer()) {
      compare(*input, "initializer", fact_of_default(input->initializer()), Gravity::fatal);
    } else if (graph.owner()) {
      compare(*input, "body's input", facts.of(input), Gravity::tolerated);
    }
  }
  for (const Value* value : graph.initializers()) {
    if (value->declared && !value->is_input()) compare(*value, "initializer", facts.of(value), Gravity::tolerated);
  }
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      if (output && output->declared) compare(*output, "value", facts.of(output), Gravity::tolerated);
    }
  }
  for (int i = 0; i < graph.output_count(); ++i) {
    const Value* output = graph.output(i);
    const Port& port = graph.port(i);
    if (!output || !port.declared_type()) continue;
    compare_with_declaration(graph, output->producer(), "output", port.name, facts.of(output), *port.declared_type(),
                             {Gravity::fatal, stale_shape}, findings);
  }
}

}  // namespace onnxc::core
