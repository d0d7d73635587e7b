// Types as a file declares them. What is proved about a value is a Fact (shape/fact.h).
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/elem_type.h"
#include "ir/extras.h"

namespace onnxc::core {

// A size, a name or neither. Exporters also write -1, "" and "?" for an unknown size; those are kept as written.
struct Dim {
  std::optional<int64_t> size;
  std::optional<std::string> name;
  Extras extras;

  static Dim of(int64_t size) { return {size, {}, {}}; }
  static Dim named(std::string name) { return {{}, std::move(name), {}}; }
};

enum class TypeKind : uint8_t { unknown, tensor, sparse_tensor, sequence, map, optional, opaque };

struct Type {
  TypeKind kind = TypeKind::unknown;
  ElemType elem = ElemType::undefined;   // Of a tensor, or of a map's keys.
  std::optional<std::vector<Dim>> dims;  // Absent when the rank is unknown.
  std::shared_ptr<const Type> inner;     // Of a sequence's or optional's element, or of a map's values.
  // Of the TypeProto, of the message for its kind (an opaque type's domain and name are here) and of the shape.
  Extras extras, kind_extras, shape_extras;

  static Type tensor(ElemType elem, std::optional<std::vector<Dim>> dims = std::nullopt);
  static Type container(TypeKind kind, Type inner);
};

// For messages: "float[batch,3,?]", "seq(int64[])".
std::string to_string(const Type& type);

// What an input, output or value_info entry says besides its name.
struct Declaration {
  std::optional<Type> type;
  Extras extras;
};
using DeclarationPtr = std::shared_ptr<const Declaration>;

// A declaration of `type` that keeps the doc string and metadata of `earlier`.
DeclarationPtr declare(Type type, const DeclarationPtr& earlier = nullptr);

}  // namespace onnxc::core
