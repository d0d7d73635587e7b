#include "ir/elem_type.h"

namespace onnxc::core {

std::string to_string(ElemType type) {
  return elem_table::is_listed(type) ? std::string(elem_table::traits_of(type).name)
                                     : "type" + std::to_string(static_cast<int>(type));
}

std::optional<ElemType> parse_elem_type(std::string_view name) {
  for (size_t i = 1; i < elem_table::kElemTraits.size(); ++i) {
    if (elem_table::kElemTraits[i].name == name) return static_cast<ElemType>(i);
  }
  return std::nullopt;
}

}  // namespace onnxc::core
