// Applies users' rules to a model.
//
// They run on the same rewriter as the built-in rules but in a pass of their own, as they need not obey the law in
// rewrite/rule.h: one may well spell out an operator that the optimizer would fuse.
#pragma once

#include "pass/journal.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

// Applies journal.options().rules until none matches, and again after folding constants and removing no-ops and
// duplicates. Throws Error, naming the rules, if they do not settle.
bool apply_user_rules(FactCache& facts, Journal& journal);

}  // namespace onnxc::core
