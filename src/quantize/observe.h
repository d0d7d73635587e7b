// Makes the inner values of a model its outputs, for calibration.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"

namespace onnxc::core::quantize {

// Whether expose() reaches the values of `graph`: it is the main graph, or lies in If and Loop nodes only.
bool is_observable(const Graph& graph);

// Adds an output for each float value that has one of `names`, under that name. For a value in a body, it is the
// sequence of all that the value held during the run. The caller legalizes.
void expose(Model& model, const std::vector<std::string>& names);

}  // namespace onnxc::core::quantize
