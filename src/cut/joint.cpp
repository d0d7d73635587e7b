// Compares types across a joint.
#include "cut/joint.h"

#include "shape/fact.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool has_size(const Dim& dim) { return dim.size && *dim.size >= 0; }

}  // namespace

bool DimTranslation::meet_dim(const Dim& offered, const Dim& wanted) {
  if (has_size(wanted)) return !has_size(offered) || offered.size == wanted.size;
  if (!has_name(wanted) || !(has_size(offered) || has_name(offered))) return true;
  const Dim& earlier = bound_.try_emplace(*wanted.name, offered).first->second;
  return !has_size(earlier) || !has_size(offered) || earlier.size == offered.size;
}

bool DimTranslation::meet(const Type& offered, const Type& wanted) {
  if (offered.kind == TypeKind::unknown || wanted.kind == TypeKind::unknown) return true;
  const bool knows_elements = offered.elem != ElemType::undefined && wanted.elem != ElemType::undefined;
  if (offered.kind != wanted.kind || (knows_elements && offered.elem != wanted.elem)) return false;
  if (offered.inner && wanted.inner) return meet(*offered.inner, *wanted.inner);
  if (!offered.dims || !wanted.dims) return true;
  if (offered.dims->size() != wanted.dims->size()) return false;
  for (size_t i = 0; i < wanted.dims->size(); ++i) {
    if (!meet_dim((*offered.dims)[i], (*wanted.dims)[i])) return false;
  }
  return true;
}

Type DimTranslation::translate(Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(translate(*type.inner));
  if (!type.dims) return type;
  for (Dim& dim : *type.dims) {
    if (!has_name(dim)) continue;
    const std::string name = *dim.name;
    if (!bound_.contains(name)) {
      for (int i = 1; !taken_.insert(*dim.name).second; ++i) dim.name = cat(name, '_', i);
      bound_.emplace(name, dim);
    }
    dim = bound_.at(name);
  }
  return type;
}

void collect_dim_names(const Type& type, std::set<std::string>& names) {
  if (type.inner) collect_dim_names(*type.inner, names);
  if (!type.dims) return;
  for (const Dim& dim : *type.dims) {
    if (dim.name) names.insert(*dim.name);
  }
}

}  // namespace onnxc::core
