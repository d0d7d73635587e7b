// Chooses the order of each tensor's axes so that few bytes are transposed.
// docs/contributing/layout-solver.md gives the method.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ir/model.h"
#include "pass/journal.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

constexpr std::string_view kChooseLayouts = "choose-layouts";  // Its name among the rules.

// True if it changed anything, which it does only for a strict gain. It may leave dead nodes for the rewriter.
bool choose_layouts(FactCache& cache, Journal& journal);

// Gives inputs and outputs the layouts that OptimizeOptions::layouts asks for: changes their declarations and adds the
// Transposes that keep the rest of the graph as it was. Throws before any edit if a request cannot be met.
void apply_border_layouts(Model& model, const std::map<std::string, std::string>& layouts);

}  // namespace onnxc::core
