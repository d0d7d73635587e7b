// Calls between script functions.
#include "author/script/compilation.h"

#include <algorithm>
#include <unordered_map>

#include "author/script/writer.h"
#include "format/metadata.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

std::string address_text(const void* address) { return cat(reinterpret_cast<uintptr_t>(address)); }

std::string instance_key(const Definition& definition, const Arguments& arguments) {
  std::string key = address_text(&definition);
  for (const Argument& argument : arguments) {
    const Operand* constant = argument.constant ? &*argument.constant : nullptr;
    const std::string text = !constant           ? to_string(argument.type)
                             : constant->literal ? to_string(*constant->literal)
                             : constant->tensor  ? address_text(constant->tensor.storage().get())
                                                 : "None";
    key += cat(' ', text.size(), ':', text);
  }
  return key;
}

// Programs often annotate a tensor of any rank as a scalar, as the type of a function's input is never written.
Arguments general_arguments(const Definition& definition) {
  Arguments arguments;
  for (const Parameter& parameter : definition.parameters) {
    const Type type = parameter.type.value_or(Type{});
    arguments.push_back({type.dims && type.dims->empty() ? unranked(type) : rank_only(type)});
  }
  return arguments;
}

// Whether code that was written for `assumed` is good for `actual`, as far as that is known.
bool serves(const Type& assumed, const Type& actual) {
  if (assumed.kind == TypeKind::unknown || actual.kind == TypeKind::unknown) return true;
  if (assumed.kind != actual.kind) return false;
  if (assumed.elem != actual.elem && actual.elem != ElemType::undefined) return false;
  if (assumed.inner && actual.inner) return serves(*assumed.inner, *actual.inner);
  return !assumed.dims || !actual.dims || assumed.dims->size() == actual.dims->size();
}

bool same_types(const std::vector<Type>& a, const std::vector<Type>& b) {
  const auto same = [](const Type& x, const Type& y) { return to_string(unranked(x)) == to_string(unranked(y)); };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

bool loses_rank(const Builder& builder, const Node& call, const Instance& exact) {
  for (int i = 0; i < call.output_count(); ++i) {
    if (exact.results[i].dims && !builder.fact(call.output(i)).shape) return true;
  }
  return false;
}

bool is_rounded(const Operand& attribute) {
  const auto is_exact = [](double number) { return static_cast<float>(number) == number; };
  return attribute.literal && !std::all_of(attribute.literal->reals.begin(), attribute.literal->reals.end(), is_exact);
}

// The attribute of the function that is being written, which may be forwarded or used as a value.
Operand attribute_reference(Builder& builder, const Parameter& parameter) {
  Attribute reference;
  reference.kind = parameter.attribute;
  reference.reference = parameter.name;
  reference.name = parameter.attribute == AttrKind::tensor ? "value" : cat("value_", to_string(parameter.attribute));
  Operand operand = Operand::of(reference);
  if (builder.opset() < 12 || parameter.attribute == AttrKind::tensor) return operand;
  const bool is_real = parameter.attribute == AttrKind::real || parameter.attribute == AttrKind::reals;
  const bool is_text = parameter.attribute == AttrKind::string || parameter.attribute == AttrKind::strings;
  const bool is_list = parameter.attribute >= AttrKind::reals;
  const Category category = is_real                ? Category::real
                            : is_text              ? Category::string
                            : parameter.is_boolean ? Category::boolean
                                                   : Category::integer;
  Value* stored = builder.emit(Op::Constant, {}, {reference});
  stored->name = parameter.name;
  const ElemType stored_type = parameter.is_boolean ? ElemType::int64 : default_type(category);
  builder.facts().assume(stored, Type::tensor(stored_type, std::vector<Dim>(is_list ? 1 : 0)));
  operand.value = stored_type == exact_type(category) ? stored : builder.cast(stored, exact_type(category));
  operand.weak_category = category;
  return operand;
}

bool is_read_as_double(const Builder& builder, const Operand& reference) {
  if (reference.weak_category != Category::real) return false;
  for (const Use& use : reference.value->uses()) {
    const bool converts = use.user().is(Op::Cast) || use.user().is(Op::CastLike);
    if (!converts || builder.elem(use.user().output()) == ElemType::float64) return true;
  }
  return false;
}

void declare_attributes(Function& function, const Definition& definition, const Arguments& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = definition.parameters[i];
    if (!parameter.is_attribute() || arguments[i].constant) continue;
    if (parameter.fallback && !parameter.fallback->is_none()) {
      function.attribute_defaults.push_back(to_attribute(parameter.name, *parameter.fallback, parameter.attribute));
    } else {
      function.attribute_names.push_back(parameter.name);
    }
  }
}

// Backwards, so that what only a dropped result read is dropped too.
void drop_unread_results(Graph& graph) {
  for (Node* node = graph.last_node(); node;) {
    Node& current = *std::exchange(node, node->previous());
    const Values& outputs = current.outputs();
    if (std::all_of(outputs.begin(), outputs.end(), [](const Value* value) { return !value || value->is_unused(); })) {
      current.erase();
      continue;
    }
    for (int i = current.output_count() - 1; i >= 0 && current.is(Op::If); --i) {
      if (!current.output(i)->is_unused()) continue;
      for (Graph* arm : current.subgraphs()) arm->remove_output(i);
      current.remove_output(i);
    }
    for (Graph* body : current.subgraphs()) drop_unread_results(*body);
  }
}

}  // namespace

Operand attribute_argument(const Parameter& parameter, const Operand& given) {
  if (given.is_none()) return given;
  const Attribute attribute = to_attribute(parameter.name, given, parameter.attribute);
  if (!attribute.reference.empty()) return given;
  if (attribute.kind == AttrKind::tensor) return attribute.tensor();
  if (given.attribute)
    throw Error(cat("the attribute ", quote(parameter.name), " must be a number, a string or a list"));
  const Literal literal = given.tensor ? to_literal(given.tensor) : *given.literal;
  Literal result =
      attribute.kind == AttrKind::real || attribute.kind == AttrKind::reals       ? Literal::list(literal.as_reals())
      : attribute.kind == AttrKind::string || attribute.kind == AttrKind::strings ? Literal::list(literal.strings)
                                                                                  : Literal::list(literal.ints);
  result.is_list = attribute.kind >= AttrKind::reals;
  if (!parameter.is_boolean) return result;
  result.category = Category::boolean;
  for (int64_t& item : result.ints) item = item != 0;
  return result;
}

Value* Compilation::constant(Tensor tensor) {
  Value*& known = large_constants_[{current_, tensor.storage().get()}];
  const Tensor held = known ? known->constant() : Tensor();
  if (held && held.storage() == tensor.storage() && held.dims() == tensor.dims()) return known;
  return known = Builder::constant(std::move(tensor));
}

void Compilation::write_instance(Instance& made, const Arguments& arguments, SiteTypes* sites) {
  const Definition& definition = *made.definition;
  Graph& graph = *current_->body;
  const Scope scope(*this, graph);
  Operands operands, references;
  bool trusts_annotations = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = definition.parameters[i];
    if (arguments[i].constant) {
      operands.push_back(*arguments[i].constant);
    } else if (parameter.is_attribute()) {
      references.push_back(operands.emplace_back(attribute_reference(*this, parameter)));
    } else {
      facts().assume(operands.emplace_back(graph.add_input(parameter.name)).value, arguments[i].type);
      trusts_annotations &= !parameter.type || serves(unranked(*parameter.type), arguments[i].type);
    }
  }
  const Annotations annotations = trusts_annotations ? Annotations::types : Annotations::ignored;
  for (Value* result : Writer(*this, definition, {annotations, definition.results, sites}).write_values(operands)) {
    graph.add_output(result);
    made.results.push_back(to_type(fact(result)));
  }
  for (const Operand& reference : references) needs_doubles_ |= is_read_as_double(*this, reference);
  declare_attributes(*current_, definition, arguments);
  set_doc_string(current_->extras, Holder::function, definition.doc);
}

const Instance& Compilation::instance(const Definition& definition, const Arguments& arguments, SiteTypes* sites) {
  Instance& made = instances_[instance_key(definition, arguments)];
  if (made.function) return made;
  made = {.definition = &definition};
  Function& function = model().add_function({definition.domain, definition.name, cat(model().graph_id_limit())});
  const auto outer = std::tuple(std::exchange(current_, &function), std::exchange(specialized, false),
                                std::exchange(needs_doubles_, false));
  try {
    write_instance(made, arguments, sites);
  } catch (...) {
    std::tie(current_, specialized, needs_doubles_) = outer;
    throw;
  }
  made.function = &function;
  made.is_specialized = specialized;
  made.needs_doubles = needs_doubles_;
  made.is_general = instance_key(definition, arguments) == instance_key(definition, general_arguments(definition));
  std::tie(current_, specialized, needs_doubles_) = outer;
  in_order_.push_back(&made);
  return made;
}

const Instance* Compilation::try_instance(const Definition& definition, const Arguments& arguments) {
  const auto tried = instances_.find(instance_key(definition, arguments));
  if (tried != instances_.end() && !tried->second.function) return nullptr;
  try {
    return &instance(definition, arguments);
  } catch (const Error&) {
    return nullptr;
  }
}

const Instance& Compilation::general_form(const Definition& definition) {
  return instance(definition, general_arguments(definition));
}

// The exact form is always written, since its errors are those of this call.
const Instance& Compilation::choose(const Definition& callee, const Arguments& given) {
  const Instance& exact = instance(callee, given);
  const Arguments general = general_arguments(callee);
  Arguments typed = given;
  bool is_annotated = true, has_rounded = false;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i].constant ? given[i].constant->is_none() : !serves(general[i].type, given[i].type)) return exact;
    has_rounded |= given[i].constant && is_rounded(*given[i].constant);
    is_annotated &= given[i].constant || to_string(general[i].type) == to_string(given[i].type);
    typed[i].constant.reset();
  }
  const Instance* with_references = try_instance(callee, typed);
  if (!with_references || !same_types(with_references->results, exact.results)) return exact;
  if (with_references->is_specialized && !is_annotated) return exact;
  if (with_references->needs_doubles && has_rounded && !only_general_calls) return exact;
  const Instance* general_instance = try_instance(callee, general);
  needs_doubles_ |= with_references->needs_doubles;
  return general_instance ? *general_instance : exact;
}

Operands Compilation::call(const Definition& callee, const Operands& arguments) {
  Arguments given;
  Operands operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = callee.parameters[i];
    const Like like{parameter.type && parameter.type->kind == TypeKind::tensor ? parameter.type->elem
                                                                               : ElemType::undefined};
    const Operand& operand = operands.emplace_back(
        parameter.is_attribute() ? attribute_argument(parameter, arguments[i]) : materialize(arguments[i], like));
    const bool is_constant = !operand.value && !operand.attribute;
    given.push_back({operand.value && !parameter.is_attribute() ? rank_only(to_type(fact(operand.value))) : Type{},
                     is_constant ? std::optional(operand) : std::nullopt});
  }
  const Instance* chosen = &choose(callee, given);
  if (!chosen->is_general && only_general_calls) {
    const Values results = Writer(*this, callee, {Annotations::ignored}).write_values(operands);
    return {results.begin(), results.end()};
  }
  Node* made = &call_node(*chosen, operands, given);
  // A general form's placeholders can hide the rank of a result, which the outputs of a valid model must have.
  if (const Instance& exact = instance(callee, given); !only_general_calls && loses_rank(*this, *made, exact)) {
    made->erase();
    made = &call_node(*(chosen = &exact), operands, given);
  }
  decide(!chosen->is_general);
  needs_doubles_ |= chosen->needs_doubles;
  return {made->outputs().begin(), made->outputs().end()};
}

Node& Compilation::call_node(const Instance& chosen, const Operands& operands, const Arguments& given) {
  const Definition& callee = *chosen.definition;
  Values inputs;
  Attributes attributes;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Parameter& parameter = callee.parameters[i];
    if (given[i].constant && !chosen.is_general) continue;
    if (parameter.is_attribute()) {
      attributes.push_back(to_attribute(parameter.name, operands[i], parameter.attribute));
    } else {
      inputs.push_back(operands[i].value);
    }
  }
  import(callee.domain, callee.domain_version);
  return node(chosen.function->name, std::move(inputs), static_cast<int>(chosen.results.size()), std::move(attributes));
}

// The general form has the function's own name. Other forms, and other functions of that name, are numbered.
void Compilation::name_functions() {
  std::vector<std::pair<Node*, const Function*>> calls;
  for (const Graph* root : model().roots()) {
    for_each_node(*root, [&](Node& node) {
      if (const Function* callee = node.callee()) calls.emplace_back(&node, callee);
    });
  }
  const std::set<const Function*> kept(model().functions().begin(), model().functions().end());
  std::stable_partition(in_order_.begin(), in_order_.end(), [](const Instance* made) { return made->is_general; });
  for (const Instance* made : in_order_) {
    if (!kept.contains(made->function)) continue;
    OpName name{made->definition->domain, made->definition->name, {}};
    for (int number = 2; model().find_function(name); ++number) name.name = cat(made->definition->name, '_', number);
    model().rename_function(*made->function, std::move(name));
  }
  for (const auto& [node, callee] : calls) node->set_op(callee->name);
}

void Compilation::finish() {
  for (Graph* root : model().roots()) drop_unread_results(*root);
  finish_model(model());
  name_functions();
}

}  // namespace onnxc::core::script
