// Changes to the types and the order of a model's inputs and outputs, and inputs that become constants.
#pragma once

#include "ir/model.h"
#include "onnxc/edit.h"

namespace onnxc::core {

void freeze_inputs(Model& model, const std::map<std::string, Tensor>& contents);
void change_signature_types(Model& model, const EditOptions& options);
void reorder_signature(Model& model, const EditOptions& options);

}  // namespace onnxc::core
