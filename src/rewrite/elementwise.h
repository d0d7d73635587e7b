// A run of elementwise nodes that computes a function of one value, as an activation that is written out does.
#pragma once

#include <vector>

#include "rewrite/rewriter.h"

namespace onnxc::core {

// The nearest value before `result` that no elementwise node makes, along the first operands that are not constant.
Value* elementwise_source(const Rewriter& rw, Value* result);

// The nodes that compute `result` from `source` and constants, in order. Empty unless they are few, all elementwise,
// and the only readers of `source` and of each other's results.
std::vector<const Node*> elementwise_run(const Rewriter& rw, const Value* source, const Value* result);

bool has_only_scalar_constants(const std::vector<const Node*>& run);

// New nodes that apply `run` to `value` instead of `source`.
Value* repeat_run(Rewriter& rw, const std::vector<const Node*>& run, const Value* source, Value* value);

}  // namespace onnxc::core
