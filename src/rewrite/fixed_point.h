// Rewriting until nothing changes.
#pragma once

#include "pass/journal.h"
#include "rewrite/rule.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

// Sweeps the main graph and each function of the model that `facts` describes. Returns whether anything changed.
bool rewrite(FactCache& facts, Stage stage, Journal& journal, const Rules& rules = all_rules());

}  // namespace onnxc::core
