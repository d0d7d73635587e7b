// Surgery: edits that come from outside the library, so each is checked before it is made.
//
// Between calls the model is sorted, in scope and uniquely named, and its graphs return only what ONNX lets them.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ir/model.h"

namespace onnxc::core {

class Surgery {
 public:
  explicit Surgery(Model& model);

  // Without a `position`, at the end of the innermost graph that defines one of the inputs.
  Node& insert(const OpName& op, const Values& inputs, int outputs, Node* position);
  void set_input(Node& node, int index, Value* value);
  // Spares the nodes from which `replacement` is computed.
  void replace_uses(Value* value, Value* replacement);

  // A name that no value has had.
  std::string fresh_name(const std::string& stem);
  // Throws if a value has it now.
  std::string claim_name(const std::string& name);

 private:
  void set_result(Graph& graph, int index, Value* value);

  Model& model_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, int64_t> counters_;
};

bool is_returned(const Value& value);
// Renames the ports that return it too.
void rename_value(Value& value, const std::string& name);
// Makes it the first input of its graph. Returns the value that takes its place.
Value* move_input_to_front(Value& input);
// Throws unless the node's results are unused.
void erase_checked(Node& node);
// Erases the nodes and constants of `graph` and its bodies that no output depends on.
void erase_unused(Graph& graph, const std::unordered_set<const Node*>& spared = {});
// The nodes of unknown operators that no output depends on. They may be there for their effects, so an edit that only
// removes what it made unnecessary spares them.
std::unordered_set<const Node*> nodes_kept_for_effects(const Graph& graph);
// Gives an input, an initializer or a Constant node's result this content.
void set_content(Value& value, const Tensor& tensor);

}  // namespace onnxc::core
