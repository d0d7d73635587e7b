#include "ir/clone.h"

#include "ir/walk.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

void copy_declaration(Value& copy, const Value& original) {
  copy.declared = original.declared;
  copy.declared_order = original.declared_order;
}

Value* copy_initializer(Graph& target, const Value& original) {
  const SparseTensor* sparse = original.sparse_initializer();
  return sparse ? target.add_sparse_initializer(original.name, *sparse)
                : target.add_initializer(original.name, original.initializer());
}

// Makes `attribute` hold copies of its bodies.
void clone_bodies(Cloner& cloner, Attribute& attribute, Model& model, Node* owner) {
  std::vector<Graph*> bodies;
  for (const Graph* body : attribute.graphs()) cloner.clone_into(*bodies.emplace_back(&model.new_graph(owner)), *body);
  if (attribute.graph()) {
    attribute.value = bodies.front();
  } else if (!bodies.empty()) {
    attribute.value = std::move(bodies);
  }
}

}  // namespace

Value* Cloner::mapped(Value* original) {
  if (!original) return nullptr;
  if (const auto found = copies_.find(original); found != copies_.end()) return found->second;
  if (!on_unmapped) return original;
  Value* supplied = on_unmapped(original);
  map(original, supplied);
  return supplied;
}

void Cloner::clone_attribute(Node& target, const Attribute& original) {
  Attribute attribute = original;
  // A body that the hook supplies belongs to the caller, and is copied like any other.
  if (!attribute.reference.empty() && on_reference && !on_reference(attribute)) return;
  clone_bodies(*this, attribute, target.model(), &target);
  target.append_attribute(std::move(attribute));
}

Node& Cloner::clone_before(Node& position, const Node& node) {
  checkpoint();
  Values inputs = node.inputs();
  for (Value*& input : inputs) input = mapped(input);
  Node& copy = position.graph().insert_before(position, node.op(), std::move(inputs), 0);
  if (node.is(Op::Other)) copy.set_op(node.op_name());
  copy.name = node.name;
  copy.extras = node.extras;
  copy.position = node.position;
  for (const Attribute& attribute : node.attributes()) clone_attribute(copy, attribute);
  for (const Value* output : node.outputs()) {
    if (!output) {
      copy.add_omitted_output();
      continue;
    }
    Value* result = copy.add_output(output->name);
    copy_declaration(*result, *output);
    map(output, result);
  }
  if (on_cloned) on_cloned(copy, node);
  return copy;
}

void Cloner::clone_initializers(Graph& target, const Graph& source) {
  for (Value* original : source.initializers()) {
    if (!original->is_input()) {
      map(original, copy_initializer(target, *original));
      copy_declaration(*mapped(original), *original);
    } else if (original->sparse_initializer()) {
      target.set_initializer(mapped(original), *original->sparse_initializer());
    } else {
      target.set_initializer(mapped(original), original->initializer());
    }
  }
}

Values Cloner::splice_before(Node& position, const Graph& source) {
  Graph& target = position.graph();
  for (const Value* original : source.initializers()) {
    if (!is_mapped(original)) map(original, copy_initializer(target, *original));
  }
  for (const Node& node : source.nodes()) clone_before(position, node);
  Values results = source.outputs();
  for (Value*& result : results) result = mapped(result);
  return results;
}

void Cloner::clone_into(Graph& target, const Graph& source) {
  target.name = source.name;
  target.extras = source.extras;
  target.stray_declarations = source.stray_declarations;
  for (const Value* input : source.inputs()) map(input, target.add_input(input->name, input->declared));
  clone_initializers(target, source);
  for (const Node& node : source.nodes()) clone_before(target.return_node(), node);
  for (int i = 0; i < source.output_count(); ++i) target.add_output(mapped(source.output(i)), source.port(i));
}

Function& clone_function(Model& target, const Function& function) {
  Function& copy = target.add_function(function.name);
  copy.imports = function.imports;
  copy.attribute_names = function.attribute_names;
  copy.attribute_defaults = function.attribute_defaults;
  copy.extras = function.extras;
  Cloner cloner;
  for (Attribute& fallback : copy.attribute_defaults) clone_bodies(cloner, fallback, target, nullptr);
  cloner.clone_into(*copy.body, *function.body);
  return copy;
}

void copy_model_fields(Model& target, const Model& source) {
  target.ir_version = source.ir_version;
  target.imports = source.imports;
  target.extras = source.extras;
  target.pinned_names = source.pinned_names;
  target.source_path = source.source_path;
  target.source_text = source.source_text;
  target.data_files = source.data_files;
  target.mapped_files = source.mapped_files;
}

std::unique_ptr<Model> clone_model(const Model& model) {
  auto copy = std::make_unique<Model>();
  copy_model_fields(*copy, model);
  Cloner cloner;
  cloner.expect(model.graph().node_count() + std::ssize(model.graph().initializers()));
  cloner.clone_into(copy->graph(), model.graph());
  for (const Function* function : model.functions()) clone_function(*copy, *function);
  return copy;
}

bool is_mostly_erased(const Model& model) {
  constexpr int64_t kNodesThatFitTheCache = 10'000;
  int64_t living = 0;
  if (model.node_id_limit() < kNodesThatFitTheCache) return false;
  for (Graph* root : model.roots())
    for_each_graph(*root, [&](const Graph& graph) { living += graph.node_count() + 1; });
  return 2 * living < model.node_id_limit();
}

void compact(Model& model) { model.swap_graphs(*clone_model(model)); }

}  // namespace onnxc::core
