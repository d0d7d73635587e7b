// Names, outputs and edits of a model under construction.
#include "author/workspace.h"

#include <algorithm>

#include "author/bodies.h"
#include "ir/clone.h"
#include "ir/sort.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

int position_of_output(const Graph& graph, const std::string& name) {
  for (int i = 0; i < graph.output_count(); ++i) {
    if (graph.port(i).name == name) return i;
  }
  return -1;
}

// "ReduceSum" gives "reduce_sum".
std::string snake_case(std::string_view name) {
  const auto is_upper = [&](size_t i) { return i < name.size() && name[i] >= 'A' && name[i] <= 'Z'; };
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(i) && !is_upper(i - 1) && name[i - 1] != '_' && name.substr(i) != "N") result += '_';
    result += is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return result;
}

}  // namespace

Workspace::Workspace(std::shared_ptr<Model> model) : Builder(std::move(model)) {
  for (int i = 0; i < graph().output_count(); ++i) output_names_.insert(graph().port(i).name);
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

std::string Workspace::fresh_name(const std::string& stem) {
  std::string name;
  do {
    name = cat(stem, '_', ++counters_[stem]);
  } while (values_.contains(name));
  return name;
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
  const std::string what = cat("the output ", quote(name));
  const Fact& known = fact(value);
  if (type) require_compatible(known, *type, what);
  DeclarationPtr declared = declare_if_known(type ? *type : to_type(known));
  if (!declared) throw Error(cat("the type of ", what, " cannot be inferred; state it"));
  // The official checker wants a rank, but it wants one of the inputs too.
  const auto lacks_rank = [](const Fact& of) { return of.is_tensor() && !of.shape; };
  const Values& inputs = model().graph().inputs();
  if (!type && lacks_rank(known) &&
      std::none_of(inputs.begin(), inputs.end(), [&](const Value* input) { return lacks_rank(fact(input)); })) {
    throw Error(cat("the rank of ", what, " cannot be inferred; state its type, as ", to_string(known),
                    " if any rank will do"));
  }
  return {name, std::move(declared)};
}

void Workspace::add_output(const std::string& name, const Operand& operand, const std::optional<Type>& type) {
  require_main_graph("add an output to the model");
  if (operand.is_none()) throw UsageError(cat("the output ", quote(name), " needs a value"));
  if (output_names_.contains(name)) throw Error(cat(quote(name), " is already an output"));
  Value* value = materialize(operand, {type ? type->elem : ElemType::undefined});
  const auto holder = values_.find(name);
  if (holder != values_.end() && holder->second != value && holder->second->is_input() && is_visible(*holder->second))
    throw Error(cat(quote(name), " is already an input"));
  graph().add_output(value, make_port(name, value, type));
  output_names_.insert(name);
  if (!type) inferred_outputs_.insert(name);
}

void Workspace::remove_output(const std::string& name) {
  require_main_graph("remove an output of the model");
  const int position = position_of_output(graph(), name);
  if (position < 0) throw Error(cat("the model has no output ", quote(name)));
  graph().remove_output(position);
  if (position_of_output(graph(), name) < 0) output_names_.erase(name);  // A model may list an output twice.
  inferred_outputs_.erase(name);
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
  const std::unordered_set<const Node*> upstream = nodes_computing({fresh});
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
  std::shared_ptr<Model> copy = clone_model(model());
  finish(*copy, inferred_outputs_);
  return copy;
}

// A node that has been dropped may have proved something of a size, which then no longer holds.
void Workspace::finish(Model& copy, const Names& inferred_outputs) {
  Graph& main = copy.graph();
  if (main.output_count() == 0) throw Error("the model has no outputs");
  finish_model(copy);
  Facts facts(copy, {.assume_names = true});
  facts.infer_model();
  for (const Contradiction& contradiction : facts.contradictions()) {
    if (!contradiction.conditional) throw Error(contradiction.diagnostic);
  }
  for (int i = 0; i < main.output_count(); ++i) {
    const Fact& fact = facts.of(main.output(i));
    if (fact.shape && fact.elem != ElemType::undefined && inferred_outputs.contains(main.port(i).name))
      main.port(i).declared = declare(to_type(fact));
  }
}

std::unordered_set<const Node*> nodes_computing(Values values) {
  std::unordered_set<const Node*> nodes;
  while (!values.empty()) {
    const Node* producer = values.back()->producer();
    values.pop_back();
    if (!producer || !nodes.insert(producer).second) continue;
    for (Value* read : values_read_by(*producer)) values.push_back(read);
  }
  return nodes;
}

}  // namespace onnxc::core
