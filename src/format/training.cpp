#include "format/training.h"

#include <algorithm>

#include "format/fields.h"
#include "format/read.h"
#include "format/wire.h"
#include "format/write.h"
#include "ir/clone.h"
#include "ir/walk.h"

namespace onnxc::core {
namespace {

using TrainingEdit = std::function<void(Model&, const Values&)>;

std::string edited_training_graph(const Model& model, std::string_view graph, const TrainingEdit& edit) {
  std::string wrapped;
  put_varint_field(wrapped, proto::model::ir_version, model.ir_version);
  put_bytes_field(wrapped, proto::model::graph, graph);
  const Loaded loaded = read_binary(std::move(wrapped), model.source_path, OnFault::report);
  Model& training = *loaded.model;
  training.imports = model.imports;
  training.pinned_names = model.pinned_names;
  for (const Function* function : model.functions()) clone_function(training, *function);
  edit(training, loaded.placeholders);
  // With its inputs taken out of the list, the graph still refers to their names.
  std::string result;
  size_t own_inputs = training.graph().inputs().size() - loaded.placeholders.size();
  const std::string whole = serialize(training.graph());
  for (const Field& field : Fields(whole)) {
    const bool is_input = field.tag == bytes_tag(proto::graph::input);
    if (is_input && own_inputs == 0) continue;
    own_inputs -= is_input ? 1 : 0;
    result += field.whole;
  }
  return result;
}

bool has_field(const Extras& extras, uint32_t number) {
  for (const Field& field : Fields(extras.wire())) {
    if (field.tag == bytes_tag(number)) return true;
  }
  return false;
}

}  // namespace

void edit_training_graphs(Model& model, const TrainingEdit& edit) {
  std::string extras;
  for (const Field& field : Fields(model.extras.wire())) {
    if (field.tag != bytes_tag(proto::model::training_info)) {
      extras += field.whole;
      continue;
    }
    std::string info;
    for (const Field& part : Fields(field.payload)) {
      if (part.tag == bytes_tag(proto::training::initialization) || part.tag == bytes_tag(proto::training::algorithm)) {
        put_bytes_field(info, part.number(), edited_training_graph(model, part.payload, edit));
      } else {
        info += part.whole;
      }
    }
    put_bytes_field(extras, proto::model::training_info, info);
  }
  model.extras.edit() = std::move(extras);
}

int ir_version_of_extras(const Model& model) {
  constexpr int kAnnotations = 5, kTraining = 7, kDevices = 11;
  int version = has_field(model.extras, proto::model::training_info) ? kTraining : 0;
  if (has_field(model.extras, proto::model::configuration)) version = kDevices;
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [&](const Graph& graph) {
      if (has_field(graph.extras, proto::graph::quantization_annotation)) version = std::max(version, kAnnotations);
      for (const Node& node : graph.nodes()) {
        if (has_field(node.extras, proto::node::device_configurations)) version = kDevices;
      }
    });
  }
  return version;
}

}  // namespace onnxc::core
