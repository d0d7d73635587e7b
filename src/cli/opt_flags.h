// The flags that `onnxc opt` makes from the table in api/optimize_options.h.
#pragma once

#include <vector>

#include "cli/command.h"
#include "onnxc/optimize.h"

namespace onnxc::cli {

std::vector<Flag> optimizer_flags();
OptimizeOptions optimize_options(const Arguments& arguments);

}  // namespace onnxc::cli
