// Carrier: the one type that a variable has where two paths meet, after a branch or at the head of a loop.
#pragma once

#include <memory>
#include <optional>

#include "author/builder.h"

namespace onnxc::core::script {

struct Carrier {
  Like like;
  std::optional<Category> weak;             // If it is a literal on every path.
  std::shared_ptr<const Literal> literals;  // All that it may then be, if they are known.

  // What the variable is, once `value` carries it.
  Operand carrying(Builder& builder, Value* value) const;
};

Carrier carrier_of(const Builder& builder, const Operand& operand);
// Throws if there is none. The message goes on from the variable's name: "is int64 on one path and ...".
Carrier common_carrier(const Builder& builder, const Operand& a, const Operand& b);
bool same_carrier(const Carrier& a, const Carrier& b);

// A value like one of which `fact` holds, for a path on which nothing will read it.
Value* placeholder(Builder& builder, const Carrier& carrier, const Fact& fact);

// `value` in a form that the body being written can return.
Value* returnable(Builder& builder, Value* value);
// Inference gives up on the shapes in deeply nested loops, but the outputs of a valid model need a rank.
void restore_rank(Builder& builder, const Value* value, std::optional<int> rank);

// Only the kind, the element type and the shape.
Fact type_and_shape(const Fact& fact);
// For an input or output of a body. It has no shape, as runtimes would hold each round and each arm to it.
DeclarationPtr declare_unranked(const Fact& fact);

}  // namespace onnxc::core::script
