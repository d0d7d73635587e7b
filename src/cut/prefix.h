// Gives the names in each of several models a prefix, before they are merged.
#pragma once

#include <memory>
#include <vector>

#include "ir/model.h"
#include "onnxc/merge.h"

namespace onnxc::core {

// Renames the values and nodes of the models. Returns `options` in the new names, for those that it gives
// without their prefix.
MergeOptions apply_prefixes(const std::vector<std::shared_ptr<Model>>& models, MergeOptions options);

}  // namespace onnxc::core
