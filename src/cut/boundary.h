// The types of the values at which a model is cut. The model is inferred once, at the first question.
#pragma once

#include <memory>

#include "ir/model.h"
#include "shape/facts.h"

namespace onnxc::core {

class BoundaryTypes {
 public:
  explicit BoundaryTypes(const Model& model) : model_(model) {}

  const Facts& facts();
  const Fact& fact(const Value* value) { return facts().of(value); }
  // What is proved, completed by the element type and rank that the file declares, for the value or else in `fallback`.
  // Sizes in value_info are often stale, so they are not taken.
  Type type(const Value* value, const Type* fallback = nullptr);

  // For a model that is being edited: a node was added, or readers of `value` now read `replacement`.
  void note_new_node(const Node& node);
  void note_replacement(const Value* value, const Value* replacement);
  void forget() { facts_.reset(); }

 private:
  const Model& model_;
  std::unique_ptr<Facts> facts_;
};

// Keeps the ranks.
void blank_sizes(Type& type);
// Whether a runtime can be told what a value of this type holds.
bool has_element_type(const Type& type);
// Whether it may be an input or output of a valid model, for which a tensor also needs a rank.
bool is_complete(const Type& type);
// For new inputs and outputs, with a type for each: throws Error if one is unknown, and warns if only a rank is.
void require_boundary_types(const Model& model, const Values& values, const std::vector<Type>& types,
                            std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
