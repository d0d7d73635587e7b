// Sketch: one workspace for many models that share their beginnings, which is what steps write into.
//
// No model is affected by what is written for another. The nodes stand outside the main graph, so inference concludes
// nothing from their success, and inputs of one name may differ in type. Writing a node again gives the same one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "author/workspace.h"

namespace onnxc::core {

class Sketch : public Workspace {
 public:
  explicit Sketch(int opset) : Workspace(opset) {}
  explicit Sketch(std::shared_ptr<Model> model) : Workspace(std::move(model)) {}

  Value* shared_input(const std::string& name, const Type& type);
  using Workspace::node;
  Node& node(Op op, Values inputs, int outputs, Attributes attributes) override;
  Value* constant(Tensor tensor) override;

  struct Output {
    std::string name;
    Value* value;
    std::optional<Type> type;
  };
  // The finished model of `outputs`. Its inputs are those of a model that is being extended, then `inputs`, then any
  // others that it reads.
  std::shared_ptr<Model> extract(const Values& inputs, const std::vector<Output>& outputs) const;

 private:
  size_t given_inputs_ = model().graph().inputs().size();
  Graph& draft_ = model().new_graph();
  Scope scope_{*this, draft_};
  std::map<std::pair<std::string, std::string>, Value*> inputs_;
  std::unordered_map<std::string, std::vector<Node*>> nodes_;
  std::unordered_map<uint64_t, Values> weights_;
};

}  // namespace onnxc::core
