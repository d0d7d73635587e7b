// What the rules that recognise operators must ask, so as not to undo those of slow_kernels.cpp.
#pragma once

#include "rewrite/rewriter.h"

namespace onnxc::core {

// Whether this addition of two operands is wanted as Sum, not as Add.
bool is_wanted_as_sum(const Rewriter& rw, const Node& addition);
// Whether a Softmax of `data` is wanted written out.
bool is_softmax_wanted_expanded(const Rewriter& rw, const Value* data, int axis);
// Whether a PRelu of `data` is wanted written out.
bool is_prelu_wanted_expanded(const Rewriter& rw, const Value* data, const Tensor& slopes);
// A PRelu as Max(x, slopes x); null, with nothing emitted, unless every slope is at most 1 and none is 0.
Value* prelu_as_maximum(Rewriter& rw, Value* x, const Tensor& slopes);

}  // namespace onnxc::core
