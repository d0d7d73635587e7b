// Calling an operator as a program does: with literals, named inputs, and functions as bodies.
#pragma once

#include <vector>

#include "author/builder.h"
#include "ops/schema.h"

namespace onnxc::core {

constexpr int kMostOutputs = 1 << 20;

struct Call {
  OpName name;
  Operands positional;
  std::vector<NamedOperand> named;  // Attributes, or inputs by their names in the schema.
  int outputs = 0;                  // 0 for as many as the operator requires or its arguments imply.
  int version = 0;                  // The opset that the caller had in mind; 0 for the model's.
  bool is_unchecked = false;        // Written as given, though the opset may not have it.
};

Values call_operator(Builder& builder, const Call& call);
// For operators with one result.
Value* apply(Builder& builder, Op op, Operands inputs, std::vector<NamedOperand> named = {});

}  // namespace onnxc::core
