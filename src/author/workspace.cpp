// Names, outputs and edits of a model under construction.
#include "author/workspace.h"

#include <algorithm>
#include <unordered_set>

#include "author/bodies.h"
#include "ir/clone.h"
#include "ir/sort.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The nodes of the main graph that `value` is computed from.
std::unordered_set<const Node*> nodes_computing(Value* value) {
  std::unordered_set<const Node*> nodes;
  for (Values pending{value}; !pending.empty();) {
    const Node* producer = pending.back()->producer();
    pending.pop_back();
    if (!producer || !nodes.insert(producer).second) continue;
    for (Value* read : values_read_by(*producer)) pending.push_back(read);
  }
  return nodes;
}

int position_of_output(const Graph& graph, const std::string& name) {
  for (int i = 0; i < graph.output_count(); ++i) {
    if (graph.port(i).name == name) return i;
  }
  return -1;
}

}  // namespace

Workspace::Workspace(std::shared_ptr<Model> model) : Builder(std::move(model)) {
  const auto remember = [&](const Values& values) {
    for (Value* value : values) {
      if (value) values_.emplace(value->name, value);
    }
  };
  for_each_graph(graph(), [&](const Graph& body) {
    remember(body.inputs());
    remember(body.initializers());
    for (const Node& node : body.nodes()) remember(node.outputs());
  });
}

Value* Workspace::named(Value* value, std::string_view stem) {
  if (const auto found = values_.find(value->name); found != values_.end() && found->second == value) return value;
  std::string base = stem.empty() ? value->name : std::string(stem);
  if (base.empty())
    base = value->producer() ? snake_case(value->producer()->op_type()) : value->is_input() ? "input" : "constant";
  value->name = base;
  while (!values_.emplace(value->name, value).second) value->name = cat(base, '_', ++counters_[base]);
  return value;
}

void Workspace::rename(Value* value, const std::string& name) {
  if (name.empty()) throw UsageError("a name cannot be empty");
  const auto found = values_.find(name);
  Value* holder = found == values_.end() ? nullptr : found->second;
  if (holder == value) return;
  const Graph& main = model().graph();
  const bool is_main_input = value->is_input() && &value->graph() == &main;
  if (holder && holder->is_input() && &holder->graph() == &main) throw Error(cat(quote(name), " is already an input"));
  if (const int i = position_of_output(main, name); is_main_input && i >= 0 && main.output(i) != value)
    throw Error(cat(quote(name), " is already an output"));
  values_.erase(value->name);
  value->name = name;
  values_[name] = value;
  if (holder) named(holder);
}

Value* Workspace::find(const std::string& name) const {
  const Graph& main = model().graph();
  if (const int i = position_of_output(main, name); i >= 0) return main.output(i);
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(values_.size());
  for (const auto& entry : values_) names.push_back(entry.first);
  std::sort(names.begin(), names.end());
  throw Error(cat("the model has no value ", quote(name), suggest(name, names)));
}

void Workspace::require_main_graph(std::string_view action) const {
  if (is_nested()) throw Error(cat("a branch, loop or function cannot ", action));
}

Value* Workspace::add_input(const std::string& name, const Type& type) {
  require_main_graph("add an input to the model");
  Value* input = graph().add_input({}, declare(type));
  try {
    rename(input, name);
  } catch (const Error&) {
    graph().remove_input(static_cast<int>(graph().inputs().size()) - 1);
    throw;
  }
  return input;
}

Port Workspace::make_port(const std::string& name, const Value* value, const std::optional<Type>& type) const {
  if (name.empty()) throw UsageError("a name cannot be empty");
  const auto found = values_.find(name);
  if (found != values_.end() && found->second != value && found->second->is_input() && is_visible(*found->second))
    throw Error(cat(quote(name), " is already an input"));
  if (type) require_compatible(fact(value), *type, cat("the output ", quote(name)));
  DeclarationPtr declared = declare_if_known(type ? *type : to_type(fact(value)));
  if (!declared) throw Error(cat("the type of the output ", quote(name), " cannot be inferred; state it"));
  return {name, std::move(declared)};
}

void Workspace::add_output(const std::string& name, const Operand& operand, const std::optional<Type>& type) {
  require_main_graph("add an output to the model");
  if (operand.is_none()) throw UsageError(cat("the output ", quote(name), " needs a value"));
  if (position_of_output(graph(), name) >= 0) throw Error(cat(quote(name), " is already an output"));
  Value* value = materialize(operand, {type ? type->elem : ElemType::undefined});
  graph().add_output(value, make_port(name, value, type));
}

void Workspace::remove_output(const std::string& name) {
  require_main_graph("remove an output of the model");
  const int position = position_of_output(graph(), name);
  if (position < 0) throw Error(cat("the model has no output ", quote(name)));
  graph().remove_output(position);
}

void Workspace::declare_type(Value* value, const Type& type) {
  require_compatible(fact(value), type, describe_value(*value));
  if (value->is_input()) throw Error(cat(describe_value(*value), " is an input, whose type is already stated"));
  value->declared = declare(type, value->declared);
  facts().assume(value, type);
}

void Workspace::replace(Value* old, const Operand& replacement) {
  require_main_graph("replace a value");
  if (replacement.is_none()) throw UsageError("the replacement is missing");
  Value* fresh = materialize(replacement, like(materialize(old)));
  if (fresh == old) return;
  require_compatible(fact(fresh), unranked(to_type(fact(old))), cat("the replacement of ", describe_value(*old)));
  const std::unordered_set<const Node*> upstream = nodes_computing(fresh);
  std::vector<std::pair<Node*, int>> readers;
  for (const Use& use : old->uses()) {
    const Node* anchor = use.user().anchor_in(graph());
    if (anchor && !upstream.contains(anchor)) readers.emplace_back(&use.user(), use.index());
  }
  const bool same_shape = fact(old).shape && fact(old).shape == fact(fresh).shape;
  const bool was_consistent = facts().contradictions().empty() || !infer_again();
  const auto redirect = [&](Value* target) {
    for (const auto& [reader, index] : readers) reader->set_input(index, target);
    sort_nodes(graph());
    return infer_again();
  };
  if (const std::optional<Diagnostic> fault = redirect(fresh); fault && was_consistent) {
    redirect(old);
    throw Error(cat("with ", describe_value(*old), " replaced, ", fault->message));
  }
  for (int i = 0; !same_shape && i < graph().output_count(); ++i) {
    const Fact& now = fact(graph().output(i));
    Port& port = graph().port(i);
    if (now.shape) port.declared = declare(to_type(now), port.declared);
  }
  if (!same_shape)
    for_each_node(graph(), [](Node& node) {
      for (Value* output : node.outputs()) {
        if (output && !node.is(Op::Other)) output->declared = nullptr;
      }
    });
  const auto position = std::find(graph().inputs().begin(), graph().inputs().end(), old);
  if (position == graph().inputs().end() || !old->is_unused()) return;
  graph().remove_input(static_cast<int>(position - graph().inputs().begin()));
  retire(old);
  values_.erase(old->name);
}

std::shared_ptr<Model> Workspace::build() const {
  require_main_graph("build the model");
  if (graph().output_count() == 0) throw Error("the model has no outputs");
  std::shared_ptr<Model> copy = clone_model(model());
  finish_model(*copy);
  return copy;
}

std::shared_ptr<Model> Workspace::build(const std::vector<NamedOperand>& outputs) const {
  require_main_graph("build the model");
  auto copy = std::make_shared<Model>();
  copy_model_fields(*copy, model());
  for (const Function* function : model().functions()) clone_function(*copy, *function);
  Cloner cloner;
  Graph& target = copy->graph();
  cloner.clone_into(target, graph());
  while (target.output_count() > 0) target.remove_output(target.output_count() - 1);
  for (const auto& [name, operand] : outputs) {
    if (position_of_output(target, name) >= 0) throw Error(cat(quote(name), " is already an output"));
    if (!is_visible(*operand.value)) throw Error(cat(describe_value(*operand.value), " is not in the main graph"));
    target.add_output(cloner.mapped(operand.value), make_port(name, operand.value, std::nullopt));
  }
  finish_model(*copy);
  return copy;
}

std::string snake_case(std::string_view name) {
  const auto is_upper = [&](size_t i) { return i < name.size() && name[i] >= 'A' && name[i] <= 'Z'; };
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(i) && !is_upper(i - 1) && name[i - 1] != '_') result += '_';
    result += is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return result;
}

}  // namespace onnxc::core
