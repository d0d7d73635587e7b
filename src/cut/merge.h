// Joins models into one.
#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"
#include "onnxc/merge.h"

namespace onnxc::core {

// See onnxc::merge. Edits `models`. The inputs named in `input_order` come first. The result is legalized.
std::unique_ptr<Model> merge_models(const std::vector<std::shared_ptr<Model>>& models, const MergeOptions& options,
                                    const std::vector<std::string>& input_order, std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
