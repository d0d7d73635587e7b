// Binding a call's arguments to an operator's schema.
#include "author/call.h"

#include <algorithm>

#include "author/bodies.h"
#include "author/node_check.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct Arguments {
  Operands inputs;
  Attributes attributes;
  std::vector<NamedOperand> bodies;
};

[[noreturn]] void refuse_argument_name(const Schema& schema, const std::string& name, int opset) {
  std::vector<std::string> names;
  for (const AttributeSchema& attribute : schema.attributes) names.emplace_back(attribute.name);
  for (const Parameter& input : schema.inputs) names.emplace_back(input.name);
  throw Error(
      cat(name_of(schema.op), " has no attribute or input ", quote(name), " at opset ", opset, suggest(name, names)));
}

void bind_named_input(Operands& inputs, const Schema& schema, const NamedOperand& argument, int opset) {
  const auto found = std::find_if(schema.inputs.begin(), schema.inputs.end(),
                                  [&](const Parameter& input) { return input.name == argument.name; });
  if (found == schema.inputs.end()) refuse_argument_name(schema, argument.name, opset);
  const size_t position = found - schema.inputs.begin();
  if (inputs.size() <= position) inputs.resize(position + 1);
  if (!inputs[position].is_none())
    throw Error(cat("the input ", quote(argument.name), " of ", name_of(schema.op), " is given twice"));
  inputs[position] = argument.operand;
}

// Without a schema, whatever is named is an attribute.
Arguments sort_arguments(const Call& call, const Schema* schema, int opset) {
  Arguments arguments{call.positional};
  for (const NamedOperand& argument : call.named) {
    const AttributeSchema* expected = schema ? schema->attribute(argument.name) : nullptr;
    const AttrKind kind = expected ? expected->kind : AttrKind::undefined;
    if (argument.operand.is_none()) continue;
    if (schema && !expected) {
      bind_named_input(arguments.inputs, *schema, argument, opset);
    } else if (argument.operand.body && (!expected || kind == AttrKind::graph)) {
      arguments.bodies.push_back(argument);
    } else {
      Attribute& attribute = arguments.attributes.emplace_back(to_attribute(argument.name, argument.operand, kind));
      if (schema && schema->op == Op::ConstantOfShape && attribute.tensor() && attribute.tensor().rank() == 0)
        attribute.value = attribute.tensor().reshaped({1});  // Runtimes refuse a scalar here.
    }
  }
  while (!arguments.inputs.empty() && arguments.inputs.back().is_none()) arguments.inputs.pop_back();
  return arguments;
}

// Literals that meet no tensor keep their default type if the operator accepts it: Sqrt(2) is a float.
Like accepted_like(Like like, ElemTypeSet accepted) {
  if (contains(accepted, like.elem) || like.elem == ElemType::string) return like;
  for (const ElemType type :
       {ElemType::float32, ElemType::int64, ElemType::int32, ElemType::float64, ElemType::boolean}) {
    if (contains(accepted, type)) return {type};
  }
  return like;
}

// The schema ties these literals to nothing, but beside a double they must not be rounded to float on the way.
bool needs_exact_literal(Builder& builder, Op op, const Operands& inputs, int position) {
  if (inputs[position].category() != Category::real) return false;
  if (op == Op::Cast) return true;
  if (inputs.size() != 2 || !inputs[1 - position].is_typed()) return false;
  const ElemType other = builder.like(inputs[1 - position]).elem;
  if (op == Op::CastLike) return position == 0 && other != ElemType::float32;
  return op == Op::Pow && builder.decide(other == ElemType::float64);
}

Like like_of_input(Builder& builder, const Schema& schema, const Operands& inputs, int position) {
  const Parameter* parameter = schema.input(position);
  if (!parameter) return {};
  if (needs_exact_literal(builder, schema.op, inputs, position)) return {ElemType::float64};
  if (schema.op == Op::SequenceInsert && position == 1 && inputs[0].value) {
    if (const auto& element = builder.fact(inputs[0].value).inner) return {element->elem};
  }
  Operands tied;
  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    const Parameter* other = schema.input(i);
    if (i == position || (other && other->constraint == parameter->constraint && parameter->homogeneous))
      tied.push_back(inputs[i]);
  }
  const Like like = builder.common_like(tied);
  const bool meets_tensor = std::any_of(tied.begin(), tied.end(), [](const Operand& o) { return o.is_typed(); });
  return meets_tensor ? like : accepted_like(like, schema.constraints[parameter->constraint].tensors);
}

Values materialize_inputs(Builder& builder, const Schema* schema, const Operands& inputs) {
  Values values(inputs.size());
  std::optional<Like> variadic;  // Worked out once, for a long list.
  for (int i = 0; i < static_cast<int>(inputs.size()); ++i) {
    const Parameter* parameter = schema ? schema->input(i) : nullptr;
    Like like;
    if (parameter && inputs[i].is_untyped()) {
      const bool is_shared = parameter->arity == Arity::variadic && parameter->homogeneous;
      like = is_shared && variadic ? *variadic : like_of_input(builder, *schema, inputs, i);
      if (is_shared) variadic = like;
    }
    values[i] = builder.materialize(inputs[i], like);
  }
  return values;
}

int implied_outputs(const Builder& builder, const Schema& schema, const Values& inputs, const Attributes& attributes) {
  if (schema.op != Op::Split) return std::max(1, schema.min_outputs);
  for (const Attribute& attribute : attributes) {
    if (attribute.name == "num_outputs" && attribute.integer() > 0 && attribute.integer() <= kMostOutputs)
      return static_cast<int>(attribute.integer());
    if (attribute.name == "split" && attribute.reference.empty()) return static_cast<int>(attribute.integers().size());
  }
  const auto sizes = inputs.size() > 1 && inputs[1] ? builder.fact(inputs[1]).constant_shape() : std::nullopt;
  return sizes && sizes->size() == 1 && sizes->front() <= kMostOutputs ? static_cast<int>(sizes->front()) : 1;
}

// From opset 18 a Split into equal parts must also be told their number.
void state_split_count(const Schema& schema, const Values& inputs, Attributes& attributes, int outputs) {
  const auto is_count = [](const Attribute& attribute) { return attribute.name == "num_outputs"; };
  if (schema.attribute("num_outputs") && inputs.size() < 2 &&
      std::none_of(attributes.begin(), attributes.end(), is_count))
    attributes.emplace_back("num_outputs", outputs);
}

const Schema* schema_for(Builder& builder, const Call& call) {
  if (call.is_unchecked || newest_opset(call.name.domain) == 0)
    return builder.import(call.name.domain, call.version), nullptr;
  const Op op = require_operator(call.name.domain, call.name.name);
  const int imported = imported_version(builder.model().imports, call.name.domain);
  const int opset = imported > 0 ? imported : builder.import(call.name.domain, call.version);
  if (call.version == 0) return &require_schema(op, opset);
  const Schema* meant = &require_schema(op, call.version);
  if (meant == find_schema(op, opset)) return meant;
  throw Error(cat(name_of(op), " is written for opset ", call.version, ", but is not the same at opset ", opset,
                  ", which the model uses"));
}

}  // namespace

Values call_operator(Builder& builder, const Call& call) {
  const Schema* schema = schema_for(builder, call);
  Arguments arguments = sort_arguments(call, schema, builder.import(call.name.domain, 0));
  const Values inputs = materialize_inputs(builder, schema, arguments.inputs);
  int outputs = schema ? implied_outputs(builder, *schema, inputs, arguments.attributes) : 1;
  if (!arguments.bodies.empty()) {
    const int yielded =
        write_bodies(builder, schema ? schema->op : Op::Other, inputs, arguments.bodies, arguments.attributes);
    if (schema && call.outputs > yielded)
      throw Error(cat("this ", call.name.name, " gives ", counted(yielded, "result"), ", not ", call.outputs));
    if (schema) outputs = yielded;
  }
  outputs = std::max(outputs, call.outputs);
  if (!schema) return builder.node(call.name, inputs, outputs, std::move(arguments.attributes)).outputs();
  if (schema->op == Op::Split) state_split_count(*schema, inputs, arguments.attributes, outputs);
  return builder.node(schema->op, inputs, outputs, std::move(arguments.attributes)).outputs();
}

Value* apply(Builder& builder, Op op, Operands inputs, std::vector<NamedOperand> named) {
  const OpName name{std::string(domain_of(op)), std::string(name_of(op)), {}};
  return call_operator(builder, {name, std::move(inputs), std::move(named)}).front();
}

}  // namespace onnxc::core
