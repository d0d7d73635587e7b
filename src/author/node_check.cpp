// Holds one node against its operator's schema, then against the shape rules.
#include "author/node_check.h"

#include <algorithm>

#include "check/checks.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using Fault = std::optional<std::string>;

Fault count_fault(const Node& node, int count, int least, int most, std::string_view noun) {
  if (count >= least && count <= most) return std::nullopt;
  const std::string_view bound = least == most ? "" : count < least ? "at least " : "at most ";
  return cat(node.op_type(), " has ", bound, counted(count < least ? least : most, noun), ", not ", count);
}

std::string with_notes(const Diagnostic& diagnostic) {
  return diagnostic.notes.empty() ? diagnostic.message : cat(diagnostic.message, "; ", join(diagnostic.notes, "; "));
}

Fault attribute_fault(const Node& node, const Schema& schema) {
  for (const AttributeSchema& expected : schema.attributes) {
    if (expected.required && !node.attribute(expected.name))
      return cat(node.op_type(), " needs the attribute ", quote(expected.name));
  }
  // A body that has no node yet is in no function, so the checker would object to its references.
  if (node.has_attribute_references()) return std::nullopt;
  Findings findings(node.model(), false);
  check_attributes(node, &schema, findings);
  return findings.has_errors() ? Fault(with_notes(findings.listed().front())) : std::nullopt;
}

// The type without shapes, such as "seq(float)"; empty if a part of it is unknown.
std::string plain_type(const Fact& fact) {
  if (fact.is_tensor()) return fact.elem == ElemType::undefined ? "" : to_string(fact.elem);
  if (!fact.inner || (fact.kind != TypeKind::sequence && fact.kind != TypeKind::optional)) return {};
  const std::string inner = plain_type(*fact.inner);
  return inner.empty() ? "" : cat(fact.kind == TypeKind::sequence ? "seq(" : "optional(", inner, ')');
}

bool admits(const TypeConstraint& constraint, const Fact& fact) {
  if (fact.is_tensor()) return contains(constraint.tensors, fact.elem);
  const Fact& inner = *fact.inner;
  if (fact.kind == TypeKind::sequence) return contains(constraint.sequences, inner.elem);
  if (inner.is_tensor()) return contains(constraint.optional_tensors, inner.elem);
  return contains(constraint.optional_sequences, inner.inner->elem);
}

std::string admitted_types(const TypeConstraint& constraint) {
  std::vector<std::string> names;
  for (int type = 1; type < kElemTypeCount; ++type) {
    if (contains(constraint.tensors, static_cast<ElemType>(type)))
      names.push_back(to_string(static_cast<ElemType>(type)));
  }
  return names.empty() ? "; it is not a tensor" : cat("; it can be ", join(names));
}

Fault type_fault(const Node& node, const Schema& schema, const Facts& facts, bool of_inputs) {
  const Values& values = of_inputs ? node.inputs() : node.outputs();
  const std::string_view role = of_inputs ? "the input " : "the output ";
  std::vector<std::string> bound(schema.constraints.size());
  for (int i = 0; i < static_cast<int>(values.size()); ++i) {
    const Parameter& parameter = *(of_inputs ? schema.input(i) : schema.output(i));
    if (!values[i] && parameter.arity != Arity::optional)
      return cat(role, quote(parameter.name), " of ", node.op_type(), " cannot be omitted");
    const Fact& fact = facts.of(values[i]);
    std::string type = plain_type(fact);
    if (type.empty()) continue;
    const TypeConstraint& constraint = schema.constraints[parameter.constraint];
    if (!admits(constraint, fact)) {
      return cat(role, quote(parameter.name), " of ", node.op_type(), " cannot be ", type, " at opset ", node.opset(),
                 admitted_types(constraint));
    }
    std::string& earlier = bound[parameter.constraint];
    if (parameter.homogeneous && !earlier.empty() && earlier != type)
      return cat("the operands of ", node.op_type(), " must have one type, but are ", earlier, " and ", type);
    if (parameter.homogeneous) earlier = std::move(type);
  }
  return std::nullopt;
}

Fault schema_fault(const Node& node, const Schema& schema, const Facts& facts) {
  Fault fault = count_fault(node, node.input_count(), schema.min_inputs, schema.max_inputs, "input");
  if (!fault) fault = count_fault(node, node.output_count(), schema.min_outputs, schema.max_outputs, "output");
  if (!fault) fault = attribute_fault(node, schema);
  return fault ? fault : type_fault(node, schema, facts, true);
}

Fault call_fault(const Node& node, const Function& callee) {
  const Graph& body = *callee.body;
  const Fault fault = count_fault(node, node.input_count(), 0, static_cast<int>(body.inputs().size()), "input");
  return fault ? fault : count_fault(node, node.output_count(), 0, body.output_count(), "output");
}

Fault shape_fault(const Node& node, Facts& facts) {
  const size_t known = facts.contradictions().size();
  facts.infer(node);
  for (size_t i = known; i < facts.contradictions().size(); ++i) {
    const Contradiction& found = facts.contradictions()[i];
    if (found.conditional && found.node != &node) continue;
    const std::string message = with_notes(found.diagnostic);
    return message.find(node.op_type()) == std::string::npos ? cat(node.op_type(), ": ", message) : message;
  }
  return std::nullopt;
}

}  // namespace

Op require_operator(std::string_view domain, std::string_view name) {
  if (const Op found = find_op(domain, name); found != Op::Other) return found;
  std::vector<std::string> names;
  for (int i = static_cast<int>(Op::Return) + 1; i < kOpCount; ++i) {
    const auto op = static_cast<Op>(i);
    if (name_of(op) == name)
      throw Error(cat(name, " is an operator of ", domain_of(op).empty() ? "the standard domain" : domain_of(op)));
    if (domain_of(op) == domain) names.emplace_back(name_of(op));
  }
  throw Error(cat("there is no operator ", quote(name), suggest(name, names)));
}

const Schema& require_schema(Op op, int opset) {
  const Schema* schema = find_schema(op, opset);
  if (schema && !schema->deprecated) return *schema;
  const std::string wanted = cat("opset ", opset, domain_of(op).empty() ? "" : " of ", domain_of(op));
  for (const Schema& later : schema_versions(op)) {
    if (later.since > opset && !later.deprecated)
      throw Error(cat(name_of(op), " is not in ", wanted, "; it needs opset ", later.since));
  }
  throw Error(cat(name_of(op), " is not in ", wanted, "; it was removed in opset ", schema_versions(op).back().since));
}

std::optional<std::string> find_node_fault(const Node& node, Facts& facts) {
  const Schema* schema = schema_of(node);
  const Function* callee = node.callee();
  Fault fault = schema ? schema_fault(node, *schema, facts) : callee ? call_fault(node, *callee) : std::nullopt;
  if (!fault) fault = shape_fault(node, facts);
  return fault || !schema ? fault : type_fault(node, *schema, facts, false);
}

}  // namespace onnxc::core
