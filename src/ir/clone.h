// The one cloner, for copying, inlining and extraction. Tensors are shared, never copied.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "ir/model.h"

namespace onnxc::core {

class Cloner {
 public:
  // Readers of `original` will read `copy`; a null `copy` makes it an omitted input.
  void map(const Value* original, Value* copy) { copies_[original] = copy; }
  bool is_mapped(const Value* original) const { return copies_.contains(original); }
  Value* mapped(Value* original);
  void expect(int64_t values) { copies_.reserve(values); }

  // Copies `node` with its bodies, and maps its outputs.
  Node& clone_before(Node& position, const Node& node);
  // Copies the initializers (unless mapped) and nodes of `source` before `position`, and returns what it returns.
  // Map its inputs first.
  Values splice_before(Node& position, const Graph& source);
  // Fills the empty `target` with all of `source`.
  void clone_into(Graph& target, const Graph& source);

  // Supplies a value that was not mapped; the answer is remembered. Without it the original is read, which is right
  // only inside one model.
  std::function<Value*(Value* original)> on_unmapped;
  // Called on each attribute that is a reference. It may change the attribute, and returns false to drop it.
  std::function<bool(Attribute& attribute)> on_reference;
  // Called on each new node, at any depth, once it is complete.
  std::function<void(Node& copy, const Node& original)> on_cloned;

 private:
  void clone_initializers(Graph& target, const Graph& source);
  void clone_attribute(Node& target, const Attribute& original);
  std::unordered_map<const Value*, Value*> copies_;
};

Function& clone_function(Model& target, const Function& function);
// Copies everything but the graph and the functions.
void copy_model_fields(Model& target, const Model& source);
std::unique_ptr<Model> clone_model(const Model& model);

// Whether compact() would pay: the model is large, and its nodes lie scattered among erased ones.
bool is_mostly_erased(const Model& model);
// Frees what was erased, and puts the rest side by side in order. Every pointer into the model, and every id, is void.
void compact(Model& model);

}  // namespace onnxc::core
