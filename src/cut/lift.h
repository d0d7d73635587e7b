// Copies a View out of its model. Weights are shared, not copied.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cut/boundary.h"
#include "cut/view.h"
#include "onnxc/error.h"

namespace onnxc::core {

// A legalized model that runs alone: constants of enclosing graphs become initializers, and their other values become
// inputs after the view's own. Throws Error if the type of an input or output is unknown; warns if only its rank is.
std::unique_ptr<Model> lift_model(const View& view, BoundaryTypes& types, std::vector<Diagnostic>& warnings);

// A GraphProto in which values of enclosing graphs stay free names. See GraphView::to_graph.
std::string serialize_view(const View& view, BoundaryTypes& types, bool include_initializers, bool include_outer_scope);

// Gives `target` the content of `source`, which is a weight or has a default.
void copy_weight(Value* target, const Value& source);
Value* add_weight(Graph& graph, const Value& source);
// For a model whose graph is about to be cut or joined.
void drop_name_references_with_warning(Model& model, std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
