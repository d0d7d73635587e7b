// Rewriting with only some of the rules.
#pragma once

#include "rewrite/journal.h"
#include "rewrite/rule.h"
#include "shape/facts.h"

namespace onnxc::core {

// As rewrite() in rewrite/rewriter.h, which uses all rules.
bool rewrite_with(const Rules& rules, Model& model, Stage stage, const FactOptions& options, Journal& journal);

}  // namespace onnxc::core
