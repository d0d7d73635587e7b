// Keeps what a model declares true after its nodes or inputs have changed.
#pragma once

#include <functional>

#include "ir/model.h"

namespace onnxc::core {

// Calls `change` on each declaration of the main graph and its bodies that holds a type, and keeps the changed type.
void change_declared_types(Model& model, const std::function<void(Type&)>& change);
// The same, but for the inputs of the main graph.
void change_inner_declared_types(Model& model, const std::function<void(Type&)>& change);

// Drops the value_info that inference can derive, and corrects or completes the types of outputs and of bodies' inputs.
// Adds no size that could show a runtime a branch that must fail. Throws Error if the type of an output stays unknown.
void redeclare_after_edits(Model& model);

}  // namespace onnxc::core
