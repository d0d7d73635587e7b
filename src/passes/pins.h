// Keeps named values alive, and under their names, while passes run.
//
// Each is read by a node of an operator that no pass knows, so none removes it or fuses through it. That node bears the
// name.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// Pins the model's own pinned names and the values in `kept`; throws Error if one of those does not exist.
void pin_values(Model& model, const std::vector<std::string>& kept);
// Removes the pins, gives each value its name back, and legalizes. Warns of sharding that no longer fits its node.
std::vector<Diagnostic> unpin_and_legalize(Model& model);

}  // namespace onnxc::core
