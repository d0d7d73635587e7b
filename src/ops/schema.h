// What the ONNX standard says about each version of each operator. The tables are generated from the `onnx` package by
// tools/generate_schemas.py and are constant data, so they cost nothing at start-up.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/graph.h"

namespace onnxc::core {

// A set of element types: bit n stands for the ElemType numbered n.
using ElemTypeSet = uint64_t;
constexpr bool contains(ElemTypeSet set, ElemType type) {
  return static_cast<uint32_t>(type) < 64 && (set >> static_cast<uint32_t>(type) & 1) != 0;
}

// A type variable, or a parameter's fixed type, with the types that it may take.
struct TypeConstraint {
  std::string_view name;  // "T", or "tensor(int64)".
  ElemTypeSet tensors, sequences, optional_tensors, optional_sequences;
  bool other;  // It also admits maps, sequences of maps or sparse tensors.
};

enum class Arity : uint8_t { required, optional, variadic };

struct Parameter {
  std::string_view name;
  Arity arity;
  bool homogeneous;    // All values of a variadic parameter have one type.
  uint8_t constraint;  // Index into Schema::constraints.
};

struct AttributeSchema {
  std::string_view name;
  AttrKind kind;
  bool required;
};

struct Schema {
  Op op;
  int since;
  bool deprecated;
  int min_inputs, max_inputs, min_outputs, max_outputs;
  std::span<const Parameter> inputs, outputs;
  std::span<const TypeConstraint> constraints;
  std::span<const AttributeSchema> attributes;

  // The parameter that position `i` belongs to; null past the end.
  const Parameter* input(int i) const;
  const Parameter* output(int i) const;
  const AttributeSchema* attribute(std::string_view name) const;
  bool accepts_input(int i, ElemType tensor_type) const;
  // The value that an omitted attribute has; null if the standard gives none.
  const Attribute* default_attribute(std::string_view name) const;
};

// Oldest first. Empty for Op::Other and Op::Return.
std::span<const Schema> schema_versions(Op op);
// The newest version not above `opset`, deprecated or not; null if the operator came later.
const Schema* find_schema(Op op, int opset);
inline const Schema* schema_of(const Node& node) { return find_schema(node.op(), node.opset()); }

// Before it, broadcasting followed attributes that no rule or conversion knows.
constexpr int kOldestOpset = 7;
// The newest opset of "" or "ai.onnx.ml" that the tables hold; 0 for other domains.
int newest_opset(std::string_view domain = "");
int newest_ir_version();
// The IR version of the first release that had this opset.
int ir_version_for_opset(std::string_view domain, int opset);

}  // namespace onnxc::core
