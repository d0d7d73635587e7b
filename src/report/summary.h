// Counts what a model holds.
#pragma once

#include "ir/model.h"
#include "onnxc/info.h"
#include "support/json.h"

namespace onnxc::core {

// Only the nodes, functions, operators and weights.
ModelInfo count_contents(const Model& model);

ModelInfo summarize(const Model& model, const InputSizes& sizes);
Json to_json(const ModelInfo& info);

}  // namespace onnxc::core
