#include "passes/opset/fit.h"

#include <algorithm>

#include "passes/opset/converter.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool has_no_effect(const Attribute& attribute, const Schema& schema) {
  if (attribute.name == "consumed_inputs") return true;  // A hint that buffers may be reused.
  if (!attribute.reference.empty()) return false;
  const Ints& list = attribute.integers();
  if (attribute.name == "dilations") return std::all_of(list.begin(), list.end(), [](int64_t n) { return n == 1; });
  const Attribute* fallback = schema.default_attribute(attribute.name);
  return fallback && same_value(*fallback, attribute);
}

bool admits(const TypeConstraint& constraint, const Fact& fact) {
  const auto holds = [](ElemTypeSet set, const Fact* element) {
    const bool is_known = element && element->is_tensor() && element->elem != ElemType::undefined;
    return is_known ? contains(set, element->elem) : set != 0;
  };
  const Fact* inner = fact.inner.get();
  if (fact.is_tensor()) return holds(constraint.tensors, &fact);
  if (fact.kind == TypeKind::sequence) return holds(constraint.sequences, inner);
  if (fact.kind != TypeKind::optional) return true;
  if (inner && inner->kind == TypeKind::sequence) return holds(constraint.optional_sequences, inner->inner.get());
  return holds(constraint.optional_tensors, inner);
}

std::string type_name(const Fact& fact) {
  if (!fact.inner) return to_string(fact.elem);
  return cat(fact.kind == TypeKind::sequence ? "a sequence of " : "an optional ", type_name(*fact.inner));
}

}  // namespace

void fit_signature(Node& node, const Schema& from, const Schema& to, const Converter& converter) {
  std::vector<std::string> dropped;
  for (const Attribute& attribute : node.attributes()) {
    if (to.attribute(attribute.name)) continue;
    if (!has_no_effect(attribute, from)) refuse(cat("there is no attribute ", quote(attribute.name), " there"));
    dropped.push_back(attribute.name);
  }
  Values inputs = node.inputs();
  while (std::ssize(inputs) > to.min_inputs && !inputs.back()) inputs.pop_back();
  if (std::ssize(inputs) > to.max_inputs) {
    const Parameter* extra = from.input(static_cast<int>(inputs.size()) - 1);
    refuse(extra ? cat("there is no input ", quote(extra->name), " there") : "it has too many inputs");
  }
  if (std::ssize(inputs) < to.min_inputs) refuse(cat("it needs ", counted(to.min_inputs, "input"), " there"));
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (!inputs[i] && to.input(i)->arity == Arity::required)
      refuse(cat("its input ", quote(to.input(i)->name), " cannot be omitted there"));
  }
  for (int i = to.max_outputs; i < node.output_count(); ++i) {
    if (node.output(i) && converter.is_needed(node.output(i)))
      refuse(cat("there is no output for ", quote(node.output(i)->name), " there"));
  }
  for (const std::string& name : dropped) node.remove_attribute(name);
  if (node.input_count() > to.max_inputs) node.set_inputs(std::move(inputs));
  while (node.output_count() > to.max_outputs) node.remove_output(node.output_count() - 1);
}

std::string type_misfit(const Node& node, const Schema& schema, const Knowledge& knowledge) {
  std::vector<ElemType> bound(schema.constraints.size(), ElemType::undefined);
  for (int i = 0; i < node.input_count() + node.output_count(); ++i) {
    const bool is_input = i < node.input_count();
    const Parameter* parameter = is_input ? schema.input(i) : schema.output(i - node.input_count());
    const Fact& fact = knowledge.of(is_input ? node.input(i) : node.output(i - node.input_count()));
    if (!parameter) continue;
    const auto objection = [&](const std::string& what) {
      return cat(is_input ? "its input " : "its output ", quote(parameter->name), what, " there");
    };
    if (!admits(schema.constraints[parameter->constraint], fact)) return objection(cat(" cannot be ", type_name(fact)));
    if (!fact.is_tensor() || fact.elem == ElemType::undefined) continue;
    if (parameter->arity == Arity::variadic && !parameter->homogeneous) continue;
    ElemType& type = bound[parameter->constraint];
    if (type != ElemType::undefined && type != fact.elem) return objection(cat(" must be ", to_string(type)));
    type = fact.elem;
  }
  return {};
}

}  // namespace onnxc::core
