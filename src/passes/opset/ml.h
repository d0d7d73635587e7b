// Moves a model to a newer version of ai.onnx.ml, the domain of classical machine learning.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// Converts the graph, its subgraphs and the functions. Throws Error naming a node that has no form in that version.
void raise_ml_opset(Model& model, int opset);

}  // namespace onnxc::core
