// Which casts lose nothing.
#pragma once

#include "ir/elem_type.h"

namespace onnxc::core {

// The bits of an integer that `type` always holds exactly; 0 for types that are not followed.
int exact_integer_bits(ElemType type);
bool holds_every_value(ElemType wide, ElemType narrow);

}  // namespace onnxc::core
