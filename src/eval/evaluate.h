// Computes a node on constant tensors, giving what the reference runtime, on which results are verified, would.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "eval/deferred.h"
#include "ir/graph.h"

namespace onnxc::core {

bool has_kernel(Op op);

// `inputs` has one entry per input of `node`, no tensor for an omitted one; the result has one per output. Only the
// node's operator, opset, attributes and output count are looked at.
//
// Gives nothing, and never throws, if there is no kernel for these types, if the node would fail or its result is not
// defined (an integer division by zero, an index out of range, a float that does not fit the integer type), or if the
// results would take more than `max_bytes`. The size is checked before any work is done.
//
// Large results of Transpose, Cast and elementwise arithmetic that cannot fail are deferred, and reshaping shares
// storage.
std::optional<std::vector<Tensor>> evaluate(const Node& node, std::span<const Tensor> inputs, int64_t max_bytes);

// The same kernels for rules that compute new weights. They give no tensor where evaluate() would give nothing.
Tensor transposed(const Tensor& tensor, const Ints& permutation);
Tensor converted(const Tensor& tensor, ElemType to);
// Add, Sub, Mul or Div with broadcasting.
Tensor combined(Op op, const Tensor& a, const Tensor& b);
Tensor concatenated(std::span<const Tensor> parts, int axis);

// Whether the reference runtime's results for this operator are exactly rounded, so that evaluate() gives the same
// bits. False for transcendental functions and for sums of floats, whose order is free.
bool evaluates_exactly(Op op, ElemType type);

}  // namespace onnxc::core
