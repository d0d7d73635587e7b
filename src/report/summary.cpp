// The contents come from the model as it is, and the costs from a copy with its sizes bound and its calls inlined.
#include "report/summary.h"

#include <set>

#include "format/metadata.h"
#include "ir/clone.h"
#include "ir/walk.h"
#include "passes/annotate.h"
#include "passes/bind_sizes.h"
#include "passes/inline.h"
#include "report/totals.h"
#include "support/platform.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void count_weight(const Tensor& tensor, ModelInfo& info) {
  if (!tensor) return;
  info.parameters += tensor.size();
  info.weight_bytes += tensor.byte_size();
}

std::string declared_text(const Type* type) { return type ? to_string(*type) : "?"; }

// The inputs as declared; the outputs as declared and completed by inference.
void describe_ports(Graph& graph, ModelInfo& info) {
  for (const Value* input : graph.true_inputs()) {
    info.inputs.push_back({input->name, declared_text(input->declared_type())});
  }
  for (int i = 0; i < graph.output_count(); ++i) {
    info.outputs.push_back({graph.port(i).name, declared_text(graph.port(i).declared_type())});
  }
}

Json quantity_json(const Quantity& quantity) {
  return quantity.value ? Json(*quantity.value) : quantity.formula.empty() ? Json() : Json(quantity.formula);
}

Json ports_json(const std::vector<PortInfo>& ports) {
  Json list = Json::array();
  for (const PortInfo& port : ports) list.push(Json::object().set("name", port.name).set("type", port.type));
  return list;
}

}  // namespace

ModelInfo count_contents(const Model& model) {
  ModelInfo info;
  info.functions = std::ssize(model.functions());
  std::vector<int64_t> counts(kOpCount);
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](const Graph& graph) {
      for (const Value* value : graph.initializers()) {
        count_weight(value->sparse_initializer() ? value->sparse_initializer()->values : value->initializer(), info);
      }
      for (const Node& node : graph.nodes()) {
        if (node.is(Op::Constant) && node.output()) count_weight(node.output()->constant(), info);
        ++(node.is(Op::Other) ? info.operators[to_string(node.op_name())] : counts[static_cast<size_t>(node.op())]);
        info.nodes += node.is(Op::Constant) ? 0 : 1;
      }
    });
  }
  for (int op = 0; op < kOpCount; ++op) {
    if (counts[op] > 0) info.operators[std::string(name_of(static_cast<Op>(op)))] += counts[op];
  }
  return info;
}

ModelInfo summarize(const Model& model, const InputSizes& sizes) {
  ModelInfo info = count_contents(model);
  info.ir_version = model.ir_version;
  const std::string version = model_field(model, ModelField::producer_version);
  info.producer = cat(model_field(model, ModelField::producer_name), version.empty() ? "" : " ", version);
  for (const OpsetImport& import : model.imports) {
    info.opsets[import.domain == "ai.onnx" ? "" : import.domain] = imported_version(model.imports, import.domain);
  }
  info.doc_string = model_field(model, ModelField::doc_string);
  for (const auto& [key, value] : metadata_props(model.extras, Holder::model)) info.metadata[key] = value;
  for (const std::string& path : std::set(model.data_files.begin(), model.data_files.end())) {
    std::error_code failure;
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(to_path(path), failure));
    info.data_files.push_back({path, failure ? std::nullopt : std::optional(bytes)});
  }

  const std::unique_ptr<Model> copy = clone_model(model);
  bind_sizes(*copy, sizes);
  name_input_dims(*copy);
  try {
    inline_functions(*copy, [](const Function&) { return true; });
  } catch (const Error& error) {
    info.not_counted.push_back(cat("what functions do: ", error.diagnostics().at(0).message));
  }
  Facts facts(*copy, {.assume_names = true});  // For costs as short formulas.
  facts.infer_model();
  add_costs(*copy, facts, info);
  annotate_outputs(*copy, facts);
  describe_ports(copy->graph(), info);
  return info;
}

Json to_json(const ModelInfo& info) {
  Json macs = Json::object();
  for (const auto& [name, quantity] : info.macs_by_operator) macs.set(name, quantity_json(quantity));
  Json json = Json::object();
  json.set("ir_version", info.ir_version).set("producer", info.producer).set("opsets", Json::object_of(info.opsets));
  json.set("inputs", ports_json(info.inputs)).set("outputs", ports_json(info.outputs));
  json.set("nodes", info.nodes).set("functions", info.functions).set("operators", Json::object_of(info.operators));
  json.set("parameters", info.parameters).set("weight_bytes", info.weight_bytes);
  json.set("macs", quantity_json(info.macs)).set("macs_by_operator", std::move(macs));
  json.set("peak_activation_bytes", quantity_json(info.peak_activation_bytes));
  Json files = Json::object();
  for (const DataFileInfo& file : info.data_files) files.set(file.path, file.bytes ? Json(*file.bytes) : Json());
  json.set("doc_string", info.doc_string)
      .set("metadata", Json::object_of(info.metadata))
      .set("data_files", std::move(files));
  return json.set("not_counted", Json::array_of(info.not_counted));
}

}  // namespace onnxc::core
