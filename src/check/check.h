// Validity of a model, as diagnostics.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// Throws Error with every fault that would stop a runtime. Returns warnings for those that runtimes tolerate.
std::vector<Diagnostic> require_runnable(const Model& model);

}  // namespace onnxc::core
