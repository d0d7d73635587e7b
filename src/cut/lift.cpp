// Builds a model, or a lone graph, from a View.
#include "cut/lift.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cut/captured_casts.h"
#include "cut/lookup.h"
#include "cut/surgery.h"
#include "format/metadata.h"
#include "format/write.h"
#include "ir/clone.h"
#include "ir/legalize.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/onnx_inference.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Fills one graph from a view: first whatever its nodes read, then the nodes and the outputs.
class ViewCopier {
 public:
  ViewCopier(const View& view, BoundaryTypes& types, Graph& target) : view_(view), types_(types), target_(target) {
    target.name = view.graph->name.empty() ? "main" : view.graph->name;
    target.extras = view.graph->extras;
    for (int i = 0; i < view.graph->output_count(); ++i) ports_.emplace(view.graph->output(i), &view.graph->port(i));
  }

  DeclarationPtr declaration(const Value* value) {
    const auto port = ports_.find(value);
    return declare(types_.type(value, port == ports_.end() ? nullptr : port->second->declared_type()), value->declared);
  }

  // `value` becomes an input of `holder`, which is the target or a graph that only lends it names.
  void add_input(Value* value, Graph& holder) { cloner_.map(value, holder.add_input(value->name, declaration(value))); }

  void add_initializer(Value* value) {
    if (cloner_.is_mapped(value)) return copy_weight(cloner_.mapped(value), *value);
    Value* copy = add_weight(target_, *value);
    copy->declared = value->declared;
    cloner_.map(value, copy);
  }

  bool has(const Value* value) const { return cloner_.is_mapped(value); }

  void add_nodes_and_outputs() {
    for (const Node* node : view_.nodes) add_node(*node);
    for (Value* output : view_.outputs)
      target_.add_output(cloner_.mapped(output), {output->name, output_declaration(output)});
  }

 private:
  // A cut may pass through one result of a node that is still needed for another. Readers then take the input.
  void add_node(const Node& node) {
    std::vector<std::pair<Value*, Value*>> given;
    for (Value* result : node.outputs()) {
      if (result && has(result)) given.emplace_back(result, cloner_.mapped(result));
    }
    cloner_.clone_before(target_.return_node(), node);
    for (const auto& [result, input] : given) {
      cloner_.mapped(result)->declared = nullptr;
      cloner_.map(result, input);
    }
  }

  // The model's own outputs keep their declarations.
  DeclarationPtr output_declaration(Value* value) {
    // For an input that is returned, ONNX's inference would believe the vaguer of two declarations.
    if (value->producer() && cloner_.mapped(value)->is_input()) return cloner_.mapped(value)->declared;
    const auto found = ports_.find(value);
    if (found == ports_.end()) return declaration(value);
    const Port& port = *found->second;
    if (!view_.graph->owner() && port.declared_type() && is_complete(*port.declared_type())) return port.declared;
    return declare(types_.type(value, port.declared_type()), port.declared);
  }

  const View& view_;
  BoundaryTypes& types_;
  Graph& target_;
  Cloner cloner_;
  std::unordered_map<const Value*, const Port*> ports_;
};

void bring_functions_and_imports(Model& target, const View& view) {
  std::unordered_set<const Function*> called;
  std::set<std::string_view> domains{"", "ai.onnx"};
  std::vector<const Node*> pending(view.nodes.begin(), view.nodes.end());
  const auto enter = [&](const Graph* graph) {
    for (const Node& node : graph->nodes()) pending.push_back(&node);
  };
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    domains.insert(node.domain());
    for (const Graph* body : node.subgraphs()) enter(body);
    if (!node.callee() || !called.insert(node.callee()).second) continue;
    enter(node.callee()->body);
    for (const Attribute& fallback : node.callee()->attribute_defaults) {
      for (const Graph* body : fallback.graphs()) enter(body);
    }
  }
  for (const Function* function : view.graph->model().functions()) {
    if (called.contains(function)) clone_function(target, *function);
  }
  OpsetImports needed = target.imports;
  std::erase_if(needed, [&](const OpsetImport& entry) { return !domains.contains(entry.domain); });
  if (!needed.empty()) target.imports = std::move(needed);  // A model must import something.
}

void require_signature(const Model& lifted, std::vector<Diagnostic>& warnings) {
  const Graph& graph = lifted.graph();
  Values values = graph.inputs();
  values.insert(values.end(), graph.outputs().begin(), graph.outputs().end());
  std::vector<Type> types;
  for (const Value* input : graph.inputs()) types.push_back(*input->declared_type());
  for (int i = 0; i < graph.output_count(); ++i) types.push_back(*graph.port(i).declared_type());
  require_boundary_types(lifted, values, types, warnings);
}

// A branch may fail for the sizes that it would get, and be there because it is then not taken. The whole model loads
// because the runtime cannot infer those sizes, so the piece must not state them.
void hide_sizes_from_failing_bodies(const View& view, BoundaryTypes& types, Graph& lifted) {
  const std::vector<Contradiction>& clashes = types.facts().contradictions();
  const auto is_inside = [&](const Contradiction& clash) {
    const Node* node = clash.node;
    while (&node->graph() != view.graph && node->graph().owner()) node = node->graph().owner();
    return clash.conditional &&
           (node->graph().function() || std::find(view.nodes.begin(), view.nodes.end(), node) != view.nodes.end());
  };
  if (std::none_of(clashes.begin(), clashes.end(), is_inside)) return;
  const auto hide = [](DeclarationPtr& declared) {
    Type type = *declared->type;
    blank_sizes(type);
    declared = declare(std::move(type), declared);
  };
  for (int i = 0; i < lifted.output_count(); ++i) {
    const bool is_new = view.graph->owner() || !is_returned(*view.outputs[i]);
    if (is_new && !lifted.output(i)->is_input()) hide(lifted.port(i).declared);
  }
  for (size_t i = 0; i < view.inputs.size(); ++i) {
    if (view.inputs[i]->is_input()) continue;
    Value& input = *lifted.inputs()[i];
    hide(input.declared);
    for (const Use& use : input.uses()) {
      if (&use.user() == &lifted.return_node()) lifted.port(use.index()).declared = input.declared;
    }
  }
}

// Exporters leave in a branch the sizes of one trace. Runtimes would join them with what the new inputs tell, and
// allocate by the mixture.
void forget_unproved_sizes_of_branches(FactCache& cache) {
  for_each_graph(cache.model().graph(), [&](Graph& graph) {
    for (int i = 0; graph.owner() && graph.owner()->is(Op::If) && i < graph.output_count(); ++i) {
      Port& port = graph.port(i);
      const Fact& fact = cache.current().of(graph.output(i));
      if (!port.declared_type() || !port.declared_type()->dims) continue;
      Type type = *port.declared_type();
      if (fact.rank() != std::ssize(*type.dims)) continue;
      for (size_t axis = 0; axis < type.dims->size(); ++axis) {
        if ((*type.dims)[axis].size != (*fact.shape)[axis].constant()) (*type.dims)[axis].size.reset();
      }
      port.declared = declare(std::move(type), port.declared);
    }
  });
}

// A port declares an output, so value_info need not.
void drop_repeated_declarations(const Graph& graph) {
  for (Value* output : graph.outputs()) {
    if (!output->is_input()) output->declared = nullptr;
  }
}

}  // namespace

void copy_weight(Value* target, const Value& source) {
  if (const SparseTensor* sparse = source.sparse_initializer()) return target->graph().set_initializer(target, *sparse);
  target->graph().set_initializer(target, source.is_initializer() ? source.initializer() : source.constant());
}

Value* add_weight(Graph& graph, const Value& source) {
  if (const SparseTensor* sparse = source.sparse_initializer())
    return graph.add_sparse_initializer(source.name, *sparse);
  return graph.add_initializer(source.name, source.is_initializer() ? source.initializer() : source.constant());
}

void drop_name_references_with_warning(Model& model, std::vector<Diagnostic>& warnings) {
  if (model.pinned_names.empty()) return;
  drop_name_references(model);
  const char* message =
      "training info, quantization annotations and sharding describe the old graph, and were left out";
  warnings.push_back(diagnose(model, message, Severity::warning));
}

std::unique_ptr<Model> lift_model(const View& view, BoundaryTypes& types, std::vector<Diagnostic>& warnings) {
  auto model = std::make_unique<Model>();
  copy_model_fields(*model, view.graph->model());
  ViewCopier copier(view, types, model->graph());
  for (Value* input : view.inputs) copier.add_input(input, model->graph());
  for (Value* weight : view.initializers) copier.add_initializer(weight);
  for (Value* outer : view.outer_values) {
    if (!is_weight(*outer)) copier.add_input(outer, model->graph());
    if (is_weight(*outer) || outer->is_initializer()) copier.add_initializer(outer);
  }
  copier.add_nodes_and_outputs();
  hide_sizes_from_failing_bodies(view, types, model->graph());
  bypass_captured_casts(model->graph());
  drop_repeated_declarations(model->graph());
  require_signature(*model, warnings);
  bring_functions_and_imports(*model, view);
  // The new inputs have ranks, which may tell ONNX's inference more than it knew of the whole.
  FactCache facts(*model, {});
  forget_unproved_sizes_of_branches(facts);
  declare_for_onnx_inference(facts);
  drop_name_references_with_warning(*model, warnings);
  legalize(*model);
  return model;
}

std::string serialize_view(const View& view, BoundaryTypes& types, bool include_initializers,
                           bool include_outer_scope) {
  Model scratch;
  copy_model_fields(scratch, view.graph->model());
  Graph &free_names = scratch.graph(), &graph = scratch.new_graph();
  ViewCopier copier(view, types, graph);
  const auto declare_free = [&](const Value* value) {
    graph.stray_declarations.push_back({value->name, copier.declaration(value), UINT32_MAX});
  };
  for (Value* input : view.inputs) copier.add_input(input, graph);
  for (Value* weight : view.initializers) {
    if (include_initializers) {
      copier.add_initializer(weight);
    } else if (!copier.has(weight)) {
      copier.add_input(weight, free_names);
      declare_free(weight);
    }
  }
  for (Value* outer : view.outer_values) {
    if (include_initializers && is_weight(*outer)) {
      copier.add_initializer(outer);
    } else {
      copier.add_input(outer, free_names);
    }
    if (include_outer_scope) declare_free(outer);
  }
  copier.add_nodes_and_outputs();
  drop_repeated_declarations(graph);
  for (Value* weight : graph.initializers()) {
    if (!weight->is_input()) weight->declared = nullptr;
  }
  return serialize(graph);
}

}  // namespace onnxc::core
