// The model's header, and what each graph must say of its inputs, outputs and initializers.
#include <algorithm>

#include "check/checks.h"
#include "format/metadata.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// What the type lacks, as a phrase to follow the value's name; "" if it is whole, shapes aside.
std::string gap_in(const Type* type) {
  if (!type || type->kind == TypeKind::unknown) return "has no type";
  const bool has_elem = type->kind == TypeKind::tensor || type->kind == TypeKind::sparse_tensor;
  if ((has_elem || type->kind == TypeKind::map) && type->elem == ElemType::undefined) return "has no element type";
  return has_elem || type->kind == TypeKind::opaque || type->inner ? "" : "does not say what it holds";
}

void check_interface_entry(const Graph& graph, const std::string& subject, const Type* type, Gravity if_untyped,
                           Findings& findings) {
  if (const std::string gap = gap_in(type); !gap.empty()) {
    findings.add(if_untyped, graph, cat(subject, ' ', gap), "the main graph's inputs and outputs need a type");
  } else if (!type->dims && (type->kind == TypeKind::tensor || type->kind == TypeKind::sparse_tensor)) {
    findings.add(Gravity::formality, graph, cat(subject, " has no shape"),
                 "the main graph's inputs and outputs need a rank; the sizes may be unknown");
  }
}

void check_interface(const Graph& graph, Findings& findings) {
  for (const Value* input : graph.inputs()) {
    if (findings.is_placeholder(input)) continue;
    const Gravity if_untyped = input->is_initializer() ? Gravity::formality : Gravity::fatal;
    check_interface_entry(graph, cat("the input ", quote(input->name)), input->declared_type(), if_untyped, findings);
  }
  for (int i = 0; i < graph.output_count() && findings.is_strict(); ++i) {
    const Port& port = graph.port(i);
    check_interface_entry(graph, cat("the output ", quote(port.name)), port.declared_type(), Gravity::formality,
                          findings);
  }
}

void check_initializer_roles(const Graph& graph, Findings& findings) {
  for (const Value* value : graph.initializers()) {
    if (value->name.empty()) findings.add(Gravity::tolerated, graph, "an initializer has no name");
    if (graph.model().ir_version < 4 && graph.model().ir_version > 0 && !value->is_input()) {
      findings.add(Gravity::formality, graph, cat("the initializer ", quote(value->name), " is not listed as an input"),
                   "before IR version 4, every initializer must be");
    }
  }
}

void check_body_results(const Graph& body, Findings& findings) {
  for (const Value* output : body.outputs()) {
    if (!output || &output->graph() == &body || findings.is_placeholder(output)) continue;
    findings.add(Gravity::fatal, body,
                 cat("the graph ", quote(body.name), " returns ", quote(output->name), ", which is defined outside it"),
                 "pass the value through an Identity");
  }
}

void check_node_names(const Graph& graph, Findings& findings) {
  std::unordered_set<std::string_view> names;
  for (const Node& node : graph.nodes()) {
    if (node.name.empty() || names.insert(node.name).second) continue;
    findings.add(Gravity::remark, node, cat("an earlier node is also named ", quote(node.name)),
                 "runtimes may refuse that; 'onnxc opt' makes the names unique");
  }
}

}  // namespace

void check_header(const Model& model, Findings& findings) {
  const Graph& graph = model.graph();
  if (model.ir_version <= 0) {
    findings.add(Gravity::fatal, graph, "the model has no ir_version",
                 cat("it must be from 1 to ", newest_ir_version()));
  } else if (model.ir_version > newest_ir_version()) {
    findings.add(Gravity::doubtful, graph,
                 cat("IR version ", model.ir_version, " is newer than ", newest_ir_version(), ", the newest known"));
  } else if (model.ir_version < 3 && !model.imports.empty()) {
    findings.add(Gravity::formality, graph, cat("IR version ", model.ir_version, " has no opset_import"),
                 "imports need IR version 3");
  }
  for (const std::string_view domain : {"", "ai.onnx.ml"}) {
    const int opset = imported_version(model.imports, domain);
    if (opset <= newest_opset(domain)) continue;
    findings.add(Gravity::doubtful, graph,
                 cat("opset ", opset, domain.empty() ? "" : " of ", domain, " is newer than ", newest_opset(domain),
                     ", the newest known, so its operators are not checked"));
  }
  if (!findings.is_strict()) return;
  std::unordered_set<std::string> keys;
  for (const auto& [key, value] : metadata_props(model.extras, Holder::model)) {
    if (!keys.insert(key).second) {
      findings.add(Gravity::formality, graph, cat("the metadata key ", quote(key), " is given twice"));
    }
  }
}

void check_graph(const Graph& graph, Findings& findings) {
  const bool is_main = &graph == &graph.model().graph();
  if (graph.name.empty() && (is_main || graph.owner()))
    findings.add(Gravity::formality, graph, "the graph has no name");
  for (const Value* input : graph.inputs()) {
    if (input->name.empty()) findings.add(is_main ? Gravity::fatal : Gravity::formality, graph, "an input has no name");
  }
  if (is_main) check_interface(graph, findings);
  if (graph.owner()) check_body_results(graph, findings);
  check_initializer_roles(graph, findings);
  if (findings.is_strict()) check_node_names(graph, findings);
}

}  // namespace onnxc::core
