// Looks up values and bodies by name.
#include "cut/lookup.h"

#include <algorithm>
#include <unordered_set>

#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool goes_by(const Node& node, std::string_view name) {
  const auto is_named = [&](const Value* output) { return output && output->name == name; };
  return node.name == name || std::any_of(node.outputs().begin(), node.outputs().end(), is_named);
}

std::string body_owner_name(const Node& node) {
  return !node.name.empty() || !node.output() ? node.name : node.output()->name;
}

std::vector<const Node*> owners_called(const std::vector<const Node*>& owners, std::string_view name) {
  std::vector<const Node*> by_name, by_operator;
  for (const Node* owner : owners) {
    if (goes_by(*owner, name)) by_name.push_back(owner);
    if (owner->op_type() == name) by_operator.push_back(owner);
  }
  return by_name.empty() ? by_operator : by_name;
}

[[noreturn]] void fail_to_find_owner(const Graph& graph, std::string_view name, const std::vector<const Node*>& owners,
                                     bool is_ambiguous) {
  constexpr size_t kListed = 10;
  Diagnostic problem = diagnose(
      graph.model(),
      cat(is_ambiguous ? "several nodes with a body are called " : "no node with a body is called ", quote(name)));
  for (size_t i = 0; i < std::min(owners.size(), kListed); ++i) {
    problem.notes.push_back(cat(quote(body_owner_name(*owners[i])), " is ", path_of(*owners[i])));
  }
  if (!is_ambiguous && !graph.model().functions().empty()) {
    problem.notes.emplace_back("functions are not searched; inline them first");
  }
  throw Error(problem);
}

Graph& choose_body(const Node& owner, std::string_view attribute) {
  if (attribute.empty() && owner.subgraphs().size() == 1) return *owner.subgraphs().front();
  if (Graph* body = owner.graph_attribute(attribute)) return *body;
  std::vector<std::string> choices;
  for (const Attribute& candidate : owner.attributes()) {
    if (candidate.graph()) choices.push_back(quote(cat(body_owner_name(owner), ':', candidate.name)));
  }
  throw Error(diagnose(owner, cat("say which body: ", join(choices, " or "))));
}

}  // namespace

Values values_defined_in(const Graph& graph) {
  Values values = graph.inputs();
  for (Value* weight : graph.initializers()) {
    if (!weight->is_input()) values.push_back(weight);
  }
  for (const Node& node : graph.nodes()) values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  core::erase(values, nullptr);
  return values;
}

std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Value* value : values) names.push_back(value->name);
  return names;
}

std::string list_names(const Values& values) {
  constexpr size_t kListed = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(values.size(), kListed); ++i) names.push_back(quote(values[i]->name));
  return join(names) + (values.size() > kListed ? cat(" and ", values.size() - kListed, " more") : "");
}

Value* find_value(const Graph& graph, std::string_view name) {
  for (Value* value : values_defined_in(graph)) {
    if (value->name == name) return value;
  }
  return nullptr;
}

ValueNames::ValueNames(Graph& graph) : graph_(graph) {
  for (Value* value : values_defined_in(graph)) values_.emplace(value->name, value);
}

Value* ValueNames::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : found->second;
}

Value* ValueNames::at(const std::string& name) const {
  if (Value* value = find(name)) return value;
  for_each_graph(graph_, [&](Graph& body) {
    if (&body == &graph_ || !find_value(body, name)) return;
    throw Error(diagnose(*body.owner(), cat(quote(name), " exists only inside a body of this node")));
  });
  for (const Node& node : graph_.nodes()) {
    if (node.name != name || !node.output()) continue;
    throw Error(
        diagnose(node, cat(quote(name), " is a node, not a value; its output is ", quote(node.output()->name))));
  }
  throw Error(diagnose(graph_.model(),
                       cat("there is no value ", quote(name), suggest(name, names_of(values_defined_in(graph_))))));
}

Values ValueNames::at(const std::vector<std::string>& names) const {
  Values values;
  std::unordered_set<const Value*> seen;
  for (const std::string& name : names) {
    if (Value* value = at(name); seen.insert(value).second) values.push_back(value);
  }
  return values;
}

Value* find_model_input(const Model& model, const std::string& name) {
  const Values inputs = model.graph().true_inputs();
  for (Value* input : inputs) {
    if (input->name == name) return input;
  }
  throw Error(diagnose(model, cat("there is no input ", quote(name), suggest(name, names_of(inputs)))));
}

Graph& find_body(const Graph& graph, std::string_view name) {
  std::vector<const Node*> owners;
  for_each_node(graph, [&](const Node& node) {
    if (node.has_subgraphs()) owners.push_back(&node);
  });
  std::string_view attribute;
  std::vector<const Node*> found = owners_called(owners, name);
  if (const size_t colon = name.rfind(':'); found.empty() && colon != std::string_view::npos) {
    found = owners_called(owners, name.substr(0, colon));
    attribute = name.substr(colon + 1);
  }
  if (found.size() != 1) fail_to_find_owner(graph, name, found.empty() ? owners : found, !found.empty());
  return choose_body(*found.front(), attribute);
}

std::string qualified_op_type(const Node& node) {
  return node.domain().empty() ? std::string(node.op_type()) : cat(node.domain(), '.', node.op_type());
}

}  // namespace onnxc::core
