// NumPy's indexing, except that several index tensors each select along their own axis.
#pragma once

#include <vector>

#include "author/builder.h"

namespace onnxc::core {

struct IndexItem {
  enum class Kind : uint8_t { select, slice, ellipsis };
  Kind kind = Kind::select;
  Operand start, stop, step;  // `start` is what selects: an integer, an index tensor, a mask, or none for a new axis.
};
using Index = std::vector<IndexItem>;

Operand subscript(Builder& builder, const Operand& data, const Index& index);
// A copy of `data` with the indexed elements replaced.
Value* updated(Builder& builder, const Operand& data, const Index& index, const Operand& replacement);

// The size of axis 0, or the length of a sequence or a list; untyped, like Python's.
Operand length_of(Builder& builder, const Operand& data);
// A vector of single elements. It is untyped if they all are.
Operand make_list(Builder& builder, const Operands& items);
// An index or a bound of any integer type, as an int64 value or a literal.
Operand as_int64(Builder& builder, const Operand& operand, std::string_view what);

}  // namespace onnxc::core
