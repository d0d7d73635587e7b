#include "passes/ir_version.h"

#include <algorithm>

#include "format/training.h"
#include "ir/walk.h"
#include "ops/schema.h"

namespace onnxc::core {
namespace {

// The IR versions that introduced each feature.
constexpr int kIrOpsetImports = 3, kIrUnlistedInitializers = 4, kIrSparseTensors = 6, kIrOptionals = 8,
              kIrFunctions = 8, kIrAttributeDefaults = 9, kIrOverloads = 10;

int ir_version_of(const Type* type) {
  int version = 0;
  for (; type; type = type->inner.get()) {
    version = std::max(version, first_ir_version(type->elem));
    if (type->kind == TypeKind::optional || type->kind == TypeKind::sparse_tensor)
      version = std::max(version, kIrOptionals);
  }
  return version;
}

int ir_version_of(const OpsetImports& imports) {
  int version = kIrOpsetImports;
  for (const OpsetImport& entry : imports)
    version = std::max(version, ir_version_for_opset(entry.domain, imported_version(imports, entry.domain)));
  return version;
}

int ir_version_of(const Node& node) {
  int version = node.op_name().overload.empty() ? 0 : kIrOverloads;
  for (const Value* output : node.outputs())
    version = std::max(version, output ? ir_version_of(output->declared_type()) : 0);
  for (const Attribute& attribute : node.attributes()) {
    if (attribute.tensor()) version = std::max(version, first_ir_version(attribute.tensor().type()));
    for (const Tensor& tensor : attribute.tensors()) version = std::max(version, first_ir_version(tensor.type()));
    if (!attribute.sparse_tensors().empty()) version = std::max(version, kIrSparseTensors);
    for (const Type& type : attribute.types()) version = std::max({version, kIrOptionals, ir_version_of(&type)});
  }
  return version;
}

// IR version 1 let an attribute leave out its kind.
void state_attribute_kinds(Node& node) {
  for (size_t i = 0; i < node.attributes().size(); ++i) {
    if (!node.attributes()[i].kind_omitted) continue;
    Attribute stated = node.attributes()[i];
    stated.kind_omitted = false;
    node.set_attribute(std::move(stated));
  }
}

int ir_version_of(const Graph& graph) {
  int version = 0;
  for (const Node& node : graph.nodes()) version = std::max(version, ir_version_of(node));
  for (const Value* input : graph.inputs()) version = std::max(version, ir_version_of(input->declared_type()));
  for (int i = 0; i < graph.output_count(); ++i)
    version = std::max(version, ir_version_of(graph.port(i).declared_type()));
  for (const Value* value : graph.initializers()) {
    version =
        std::max(version, value->initializer() ? first_ir_version(value->initializer().type()) : kIrSparseTensors);
    if (graph.model().ir_version >= kIrUnlistedInitializers) version = std::max(version, kIrUnlistedInitializers);
  }
  return version;
}

// From version 4, an initializer that is listed as an input is only a default, so constants must leave the list.
void unlist_initializers(Graph& graph) {
  for (int i = static_cast<int>(graph.inputs().size()) - 1; i >= 0; --i) {
    if (graph.inputs()[i]->is_initializer()) graph.remove_input(i);
  }
}

}  // namespace

void set_lowest_ir_version(Model& model) {
  int version = std::max(ir_version_of(model.imports), ir_version_of_extras(model));
  for (const Function* function : model.functions()) {
    version = std::max({version, ir_version_of(function->imports), kIrFunctions,
                        function->attribute_defaults.empty() ? 0 : kIrAttributeDefaults,
                        function->name.overload.empty() ? 0 : kIrOverloads});
  }
  for (Graph* root : model.roots())
    for_each_graph(*root, [&](const Graph& graph) { version = std::max(version, ir_version_of(graph)); });
  if (model.ir_version < kIrUnlistedInitializers && version >= kIrUnlistedInitializers)
    for_each_graph(model.graph(), unlist_initializers);
  if (model.ir_version < 2) for_each_node(model.graph(), state_attribute_kinds);
  model.ir_version = version;
}

}  // namespace onnxc::core
