// Combines inferred and declared types.
#include "cut/boundary.h"

#include "cut/lookup.h"
#include "ir/locate.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

void complete_from(Type& type, const Type* declared) {
  if (!declared || is_complete(type) || !has_element_type(*declared)) return;
  if (declared->kind != TypeKind::tensor) {
    type = *declared;
    return;
  }
  if (!has_element_type(type)) type = Type::tensor(declared->elem, type.dims);
  if (!type.dims && declared->dims) type.dims.emplace(declared->dims->size());
}

}  // namespace

const Facts& BoundaryTypes::facts() {
  if (!facts_) {
    facts_ = std::make_unique<Facts>(model_);
    facts_->infer_model();
  }
  return *facts_;
}

Type BoundaryTypes::type(const Value* value, const Type* fallback) {
  const bool is_model_input = value->is_input() && &value->graph() == &model_.graph();
  if (is_model_input && value->declared_type()) return *value->declared_type();
  Type type = to_type(fact(value));
  complete_from(type, value->declared_type());
  complete_from(type, fallback);
  return type;
}

void BoundaryTypes::note_new_node(const Node& node) {
  if (facts_) facts_->infer(node);
}

// Inferring anew after each edit would take quadratic time, and most edits keep every shape.
void BoundaryTypes::note_replacement(const Value* value, const Value* replacement) {
  if (!facts_ || !value || !replacement) return forget();
  const Fact &a = facts_->of(value), &b = facts_->of(replacement);
  const bool is_alike = a.is_tensor() && b.is_tensor() && a.elem == b.elem && a.shape == b.shape;
  if (!is_alike || a.elements != b.elements || a.value || b.value) forget();
}

void blank_sizes(Type& type) {
  if (type.dims) type.dims.emplace(type.dims->size());
  if (!type.inner) return;
  Type inner = *type.inner;
  blank_sizes(inner);
  type.inner = std::make_shared<const Type>(std::move(inner));
}

void require_boundary_types(const Model& model, const Values& values, const std::vector<Type>& types,
                            std::vector<Diagnostic>& warnings) {
  Values untyped, unranked;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_complete(types[i])) (has_element_type(types[i]) ? unranked : untyped).push_back(values[i]);
  }
  if (!untyped.empty()) {
    throw Error(diagnose(model, cat("cannot cut at ", list_names(untyped),
                                    ": the type can neither be inferred nor is it declared in value_info")));
  }
  if (unranked.empty()) return;
  const std::string message = cat("the rank of ", list_names(unranked), " is unknown; runtimes accept that, but ",
                                  "the official checker does not");
  warnings.push_back(diagnose(model, message, Severity::warning));
}

bool has_element_type(const Type& type) {
  if (type.kind == TypeKind::tensor || type.kind == TypeKind::sparse_tensor) return type.elem != ElemType::undefined;
  return type.kind == TypeKind::opaque || (type.inner && has_element_type(*type.inner));
}

bool is_complete(const Type& type) { return has_element_type(type) && (type.kind != TypeKind::tensor || type.dims); }

}  // namespace onnxc::core
