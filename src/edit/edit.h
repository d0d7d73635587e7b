// Changes to a model's outputs, names and metadata.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/edit.h"

namespace onnxc::core {

void edit_outputs(Model& model, const EditOptions& options, std::vector<Diagnostic>& warnings);
// Renames and strips.
void edit_names(Model& model, const EditOptions& options);
void edit_metadata(Model& model, const EditOptions& options);

// Drops training info, quantization annotations and sharding if a value that they name was there in `before` but is
// gone now.
void drop_broken_references(Model& model, const std::vector<std::string>& before, std::vector<Diagnostic>& warnings);
// Those of the pinned names that a value has.
std::vector<std::string> pinned_names_in_use(const Model& model);

}  // namespace onnxc::core
