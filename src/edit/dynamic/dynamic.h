// Makes fixed dimensions of a model's inputs dynamic.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/edit.h"

namespace onnxc::core {

// At the sizes that were fixed, the results stay as they are. Throws Error naming a node that cannot be proved right at
// other sizes (proof.h); the model is then unusable. The caller legalizes.
void make_dynamic(Model& model, const std::vector<DynamicAxis>& axes, std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
