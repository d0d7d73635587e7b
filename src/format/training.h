// The graphs in a model's training info, which the IR keeps undecoded.
#pragma once

#include <functional>

#include "ir/model.h"

namespace onnxc::core {

// Calls `edit` on each of them, as the main graph of a model with the imports and functions of `model`, and stores the
// result. What the graph reads from the main graph of `model` is given as `outer`: inputs without a type.
void edit_training_graphs(Model& model, const std::function<void(Model& training, const Values& outer)>& edit);

// The lowest IR version with the undecoded fields that bear on what the model means: quantization annotations, training
// info and device configurations. 0 if it has none.
int ir_version_of_extras(const Model& model);

}  // namespace onnxc::core
