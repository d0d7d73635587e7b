// Makes models agree on what is global to a model, so that their graphs can be put into one.
#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"

namespace onnxc::core {

// A model with an empty graph, the fields of the first of `models`, and the opsets, IR version, functions and metadata
// that suit them all. The models are edited to fit it: converted to the newest opset among them, and their functions
// renamed where two of one name differ.
std::unique_ptr<Model> reconcile(const std::vector<std::shared_ptr<Model>>& models);

}  // namespace onnxc::core
