// The passes that a pipeline may name.
#pragma once

#include <vector>

#include "pass/pass.h"

namespace onnxc::core {

const std::vector<Pass>& named_passes();
// One of those, which must exist.
const Pass& named_pass(std::string_view name);

}  // namespace onnxc::core
