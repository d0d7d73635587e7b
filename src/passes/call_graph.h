// Which model-local functions call which.
#pragma once

#include <vector>

#include "ir/model.h"

namespace onnxc::core {

// Every function, each after all that it calls. Throws Error with the chain of calls if one is recursive.
std::vector<Function*> callees_first(const Model& model);

void remove_uncalled_functions(Model& model);

}  // namespace onnxc::core
