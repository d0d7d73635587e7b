// Computes a list of symbolic integers in as few nodes as possible.
#pragma once

#include "rewrite/rewriter.h"

namespace onnxc::core {

// The key under which the memo holds a value with these elements.
uint64_t elements_key(ElemType type, std::span<const Expr> shape, std::span<const Expr> elements);

// `old` is an int64 scalar or list that is about to lose a reader, or all of them if `all_readers`. Emits a value of
// the same rank that holds `elements`, if more nodes then die than are born, or as many while the new ones read only
// the model's inputs. Otherwise returns null and changes nothing.
Value* materialize_if_cheaper(Rewriter& rw, const Exprs& elements, Value* old, bool all_readers);

}  // namespace onnxc::core
