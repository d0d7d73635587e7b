// The arithmetic of elementwise operators on one symbolic element.
#pragma once

#include <optional>

#include "ir/elem_type.h"
#include "ir/op.h"
#include "shape/expr.h"

namespace onnxc::core {

// Whether an element of `type` holds `e` exactly.
bool fits_type(Expr e, ElemType type);
// Each gives nothing if the result is unknown. `type` is that of the operands.
std::optional<Expr> unary_element(Op op, Expr a, ElemType type);
std::optional<Expr> binary_element(Op op, Expr a, Expr b, ElemType type);
std::optional<Expr> cast_element(Expr a, ElemType to);
// Mod with fmod = 1.
std::optional<Expr> truncated_remainder(Expr a, Expr b, ElemType type);

}  // namespace onnxc::core
