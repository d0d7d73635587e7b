// Moves a model to another version of the standard opset.
#pragma once

#include "ir/model.h"
#include "shape/facts.h"

namespace onnxc::core {

// Converts the graph, its subgraphs and the functions, and sets the lowest IR version that fits. Throws Error listing
// every node that has no faithful form; the model is then unusable, so convert a clone if it must survive. The caller
// legalizes.
void convert_opset(Model& model, int opset, FactOptions options = {});

}  // namespace onnxc::core
