// Sharing nodes among the models of a sketch, and copying one of them out.
#include "author/sketch.h"

#include <algorithm>

#include "author/bodies.h"
#include "ir/clone.h"
#include "ir/walk.h"
#include "ops/traits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

std::string node_key(Op op, const Values& inputs, int outputs, const Attributes& attributes) {
  std::string key = cat(static_cast<int>(op), ':', outputs);
  for (const Value* input : inputs) key += input ? cat(',', input->id()) : ",";
  uint64_t hash = 0;
  for (const Attribute& attribute : attributes)
    hash += attribute.tensor() ? sample_hash(attribute.tensor()) : static_cast<uint64_t>(attribute.integer());
  return cat(key, ':', hash);
}

bool has_attributes(const Node& node, const Attributes& attributes) {
  const auto matches = [&](const Attribute& attribute) {
    const Attribute* own = node.attribute(attribute.name);
    return own && same_value(*own, attribute);
  };
  return node.attributes().size() == attributes.size() && std::all_of(attributes.begin(), attributes.end(), matches);
}

}  // namespace

Value* Sketch::shared_input(const std::string& name, const Type& type) {
  if (name.empty()) throw UsageError("a name cannot be empty");
  Value*& input = inputs_[{name, to_string(type)}];
  if (!input) input = model().graph().add_input(name, declare(type));
  return input;
}

Node& Sketch::node(Op op, Values inputs, int outputs, Attributes attributes) {
  if (&graph() != &draft_) return Workspace::node(op, std::move(inputs), outputs, std::move(attributes));
  std::vector<Node*>& alike = nodes_[node_key(op, inputs, outputs, attributes)];
  for (Node* earlier : alike) {
    if (has_attributes(*earlier, attributes)) return *earlier;
  }
  Node& made = Workspace::node(op, std::move(inputs), outputs, std::move(attributes));
  if (!made.has_subgraphs() && is_deterministic(made)) alike.push_back(&made);
  return made;
}

Value* Sketch::constant(Tensor tensor) {
  if (&graph() != &draft_) return Workspace::constant(std::move(tensor));
  Values& alike = weights_[sample_hash(tensor)];
  for (Value* earlier : alike) {
    if (identical(earlier->initializer(), tensor)) return earlier;
  }
  return alike.emplace_back(Workspace::constant(std::move(tensor)));
}

std::shared_ptr<Model> Sketch::extract(const Values& inputs, const std::vector<Output>& outputs) const {
  auto copy = std::make_shared<Model>();
  copy_model_fields(*copy, model());
  for (const Function* function : model().functions()) clone_function(*copy, *function);
  Cloner cloner;
  Graph& target = copy->graph();
  cloner.clone_into(target, model().graph());
  while (target.output_count() > 0) target.remove_output(target.output_count() - 1);
  while (target.inputs().size() > given_inputs_) target.remove_input(static_cast<int>(target.inputs().size()) - 1);

  std::unordered_map<std::string, const Value*> input_names;
  for (size_t i = 0; i < given_inputs_; ++i) input_names[target.inputs()[i]->name] = model().graph().inputs()[i];
  const auto list_if_input = [&](const Value* value) {
    if (!value->is_input()) return;
    const auto [entry, is_new] = input_names.emplace(value->name, value);
    if (is_new) cloner.map(value, target.add_input(value->name, value->declared));
    if (entry->second != value) throw Error(cat("there are two different inputs named ", quote(value->name)));
  };
  Values results;
  for (const Output& output : outputs) {
    if (&output.value->graph() != &draft_ && &output.value->graph() != &model().graph())
      throw Error(cat(describe_value(*output.value), " exists only inside the branch, loop or function that made it"));
    results.push_back(output.value);
  }
  for (const Value* input : inputs) list_if_input(input);
  for (const Value* result : results) list_if_input(result);
  const std::unordered_set<const Node*> needed = nodes_computing(results);
  for (const Node& node : draft_.nodes()) {
    if (!needed.contains(&node)) continue;
    for (const Value* read : values_read_by(node)) list_if_input(read);
    cloner.clone_before(target.return_node(), node);
  }

  Names inferred;
  for (const auto& [name, value, type] : outputs) {
    if (const auto input = input_names.find(name); input != input_names.end() && input->second != value)
      throw Error(cat(quote(name), " is already an input"));
    target.add_output(cloner.mapped(value), make_port(name, value, type));
    if (!type) inferred.insert(name);
  }
  finish(*copy, inferred);
  return copy;
}

}  // namespace onnxc::core
