#include "ir/type.h"

#include "support/text.h"

namespace onnxc::core {
namespace {

std::string tensor_type_text(const Type& type) {
  if (!type.dims) return to_string(type.elem) + "[]";
  if (type.dims->empty()) return to_string(type.elem);
  std::vector<std::string> dims;
  for (const Dim& dim : *type.dims) dims.push_back(dim.size ? cat(*dim.size) : dim.name.value_or("?"));
  return cat(to_string(type.elem), '[', join(dims, ","), ']');
}

}  // namespace

Type Type::tensor(ElemType elem, std::optional<std::vector<Dim>> dims) {
  Type type;
  type.kind = TypeKind::tensor;
  type.elem = elem;
  type.dims = std::move(dims);
  return type;
}

Type Type::container(TypeKind kind, Type inner) {
  Type type;
  type.kind = kind;
  type.inner = std::make_shared<const Type>(std::move(inner));
  return type;
}

std::string to_string(const Type& type) {
  const std::string inner = type.inner ? to_string(*type.inner) : "?";
  switch (type.kind) {
    case TypeKind::tensor:
      return tensor_type_text(type);
    case TypeKind::sparse_tensor:
      return cat("sparse_tensor(", tensor_type_text(type), ")");
    case TypeKind::sequence:
      return cat("seq(", inner, ")");
    case TypeKind::map:
      return cat("map(", to_string(type.elem), ", ", inner, ")");
    case TypeKind::optional:
      return cat("optional(", inner, ")");
    case TypeKind::opaque:
      return "opaque";
    case TypeKind::unknown:
      break;
  }
  return "?";
}

DeclarationPtr declare(Type type, const DeclarationPtr& earlier) {
  return std::make_shared<const Declaration>(Declaration{std::move(type), earlier ? earlier->extras : Extras{}});
}

}  // namespace onnxc::core
