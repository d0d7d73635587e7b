// Families of operators that analyses and rules treat alike.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// One input; each result element depends only on the input element at its position. Includes Cast and Identity.
bool is_unary_elementwise(Op op);
// All inputs are broadcast against each other and combined element by element. Includes Where; not PRelu or Clip.
bool is_broadcasting(Op op);
// Either of those, or Clip.
inline bool is_elementwise(Op op) { return is_unary_elementwise(op) || is_broadcasting(op) || op == Op::Clip; }
// Swapping two operands gives the same bits, NaN payloads aside.
bool is_commutative(Op op);
// Whether the operator chooses between 0 and -0, which runtimes do by how its operands broadcast.
inline bool picks_a_zero(Op op, ElemType type) { return (op == Op::Min || op == Op::Max) && !is_integer(type); }
bool is_reduction(Op op);  // The Reduce* operators.
// Changes only the shape: Reshape, Flatten, Squeeze, Unsqueeze.
bool is_reshape_like(Op op);

// Whether the node's results depend on its operands alone. False for unknown operators, calls, random draws, a Dropout
// that may be training, and anything whose bodies hold one of those.
bool is_deterministic(const Node& node);

}  // namespace onnxc::core
