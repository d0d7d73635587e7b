// Moves a model to another version of ai.onnx.ml, the domain of classical machine learning.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

constexpr std::string_view kMlDomain = "ai.onnx.ml";

// The lowest version that has the model's operators as they are written.
int needed_ml_opset(const Model& model);

// Converts the graph, its subgraphs and the functions. Throws Error naming a node that has no form in that version.
void convert_ml_opset(Model& model, int opset);

}  // namespace onnxc::core
