// Fact: what is proved about a value on every run that reaches it without failing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "ir/type.h"
#include "shape/expr.h"

namespace onnxc::core {

// Tensors with more elements than this are not followed element by element.
constexpr int kMaxTrackedElements = 64;

struct Fact {
  TypeKind kind = TypeKind::unknown;
  ElemType elem = ElemType::undefined;  // Of a tensor, or of a map's keys.
  // Absent when the rank is unknown. Every dimension has an expression: an unknown one is a symbol of its own.
  std::optional<Shape> shape;
  // The flattened values of a small tensor of constant shape that holds integers or booleans (0 and 1), or floats that
  // are exactly integers. An unknown element is a symbol of its own.
  std::optional<Exprs> elements;
  // The whole tensor, for a constant and for a small real tensor that is computed exactly from constants.
  Tensor value;

  // What holds for every element of a sequence, an optional's content, or a map's values. A dimension that may differ
  // between elements is never proved equal to anything.
  std::shared_ptr<const Fact> inner;
  std::optional<Expr> length;  // Of a sequence.
  // Each element of a short sequence of constant length.
  std::shared_ptr<const std::vector<Fact>> items;

  static Fact tensor(ElemType elem, std::optional<Shape> shape = std::nullopt);
  static Fact container(TypeKind kind, Fact inner);

  bool is_tensor() const { return kind == TypeKind::tensor; }
  std::optional<int> rank() const { return shape ? std::optional(static_cast<int>(shape->size())) : std::nullopt; }
  std::optional<Ints> constant_shape() const;
  std::optional<Ints> constant_elements() const;
};

// The numbers, if all of `list` are constants.
std::optional<Ints> constants_of(const Exprs& list);

// Whether it has a name that stands for a size, not one that exporters write for "unknown".
bool has_name(const Dim& dim);

bool same_kind_of_type(const Type& type, const Fact& fact);
// Whether a value of which `fact` holds can be of the type `written`.
bool agrees(const Type& written, const Fact& fact);

// For messages: "float[batch,past + seq,?]".
std::string to_string(const Fact& fact);
// As a declaration: formulas over the model's own dimension names become names, and other symbols stay anonymous.
Type to_type(const Fact& fact);

}  // namespace onnxc::core
