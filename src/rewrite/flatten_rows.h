// Runs whole regions of a graph on matrices, so that each MatMul and the Add after it become one Gemm.
//
// A transformer's residual stream is [batch, sequence, width], yet all its operators work on the last axis alone. It
// leaves and enters attention through Reshapes, which can as well start from, and lead to, [batch * sequence, width].
#pragma once

#include <string_view>

#include "pass/journal.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

constexpr std::string_view kFlattenRows = "flatten-rows";  // Its name among the rules.

// Returns whether it changed anything. The rewriter then fuses the products and removes what is dead.
bool flatten_rows(FactCache& cache, Journal& journal);

}  // namespace onnxc::core
