// Finds the names of values that hide in extras, and adds them to Model::pinned_names.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

void pin_names_in_node(const Node& node);     // Sharding.
void pin_names_in_graph(const Graph& graph);  // Quantization annotations.
// Training info. Call it last: it also sorts the list and removes repetitions.
void pin_names_in_model(Model& model);

}  // namespace onnxc::core
