// Document: the model behind a family of public handles, and the way between those and the IR.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cut/boundary.h"
#include "cut/surgery.h"
#include "cut/view.h"
#include "onnxc/graph_view.h"

namespace onnxc::core {

class Document : public std::enable_shared_from_this<Document> {
 public:
  explicit Document(const onnxc::Model& model);     // To read.
  explicit Document(std::shared_ptr<Model> model);  // To edit.

  const Model& model() const { return model_; }
  Model& edited_model() { return *edited_; }
  Surgery& surgery() { return *surgery_; }
  BoundaryTypes& types() { return types_; }
  const std::vector<std::string>& pinned_at_start() const { return pinned_at_start_; }

  ValueView handle(Value* value) { return ValueView({shared_from_this(), value}); }
  NodeView handle(const Node* node) { return NodeView({shared_from_this(), const_cast<Node*>(node)}); }
  GraphView handle(Graph* graph) { return GraphView(Handle<Graph>(shared_from_this(), graph)); }

  // These throw UsageError for a handle that is another document's, or whose target has been erased.
  Value& target(const ValueView& value) const;
  Node& target(const NodeView& node) const;
  Graph& target(const GraphView& graph) const;

 private:
  std::optional<onnxc::Model> shared_;
  std::shared_ptr<Model> edited_;
  const Model& model_;
  std::optional<Surgery> surgery_;
  BoundaryTypes types_;
  std::vector<std::string> pinned_at_start_;
};

bool has_been_erased(const Graph& graph);
bool has_been_erased(const Value& value);

TensorView view_of_tensor(const Tensor& tensor);
// A copy. Throws UsageError unless the data matches the type and shape.
Tensor tensor_from_view(const TensorView& view);

}  // namespace onnxc::core
