// Runs convolutions in one dimension, and the elementwise operators between them, on images of height 1.
//
// Runtimes keep their best kernels, and the blocked layout that these need, for two dimensions.
#pragma once

#include <string_view>

#include "pass/journal.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

constexpr std::string_view kLiftConvolutions = "lift-convolutions";  // Its name among the rules.

// Returns whether it changed anything. The rewriter then reshapes the weights and removes what is dead.
bool lift_convolutions(FactCache& cache, Journal& journal);

}  // namespace onnxc::core
