// GraphEditor: changes a copy of a model node by node.
//
// After every call the nodes are in topological order, every operand is in scope and every name is unique. A call that
// would break that throws, and changes nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "onnxc/graph_view.h"

namespace onnxc {

struct NewNode {
  std::string op_type;
  std::vector<std::optional<ValueView>> inputs;
  std::map<std::string, AttributeValue> attributes;
  int outputs = 1;
  std::string domain;  // One that the model lacks is imported at version 1.
  std::string name;
  // By default it joins the innermost graph that defines one of its inputs, and moves up when an earlier node reads it.
  std::optional<NodeView> before;
};

class GraphEditor {
 public:
  explicit GraphEditor(Model model);
  GraphEditor(const GraphEditor&) = delete;
  GraphEditor& operator=(const GraphEditor&) = delete;

  // Only handles that stem from this one can be passed to the editor.
  GraphView graph() const;
  // The model as it is now, with the types of its outputs brought up to date. Editing may go on.
  Model to_model(bool check = true) const;

  NodeView insert(const NewNode& node);
  void erase(const NodeView& node);  // Its results must be unused.
  void erase_unused();               // The nodes and constants that no output depends on.
  // Spares the nodes from which `replacement` is computed. Outputs keep their names, so `replacement` may take one
  // over.
  void replace_uses(const ValueView& value, const ValueView& replacement);
  void set_input(const NodeView& node, int index, const std::optional<ValueView>& value);
  // A `value` of std::monostate removes it. A body cannot be set; edit its nodes.
  void set_attribute(const NodeView& node, const std::string& name, const AttributeValue& value);
  void rename(const ValueView& value, const std::string& name);

  ValueView add_constant(const TensorView& tensor, const std::string& name = {});
  void set_tensor(const ValueView& value, const TensorView& tensor);  // Of a constant, or an input's default.
  void import_domain(const std::string& domain, int version);         // Other than the standard one.

  // Of the main graph. `type` is in the text syntax: "float[batch,3]".
  ValueView add_input(const std::string& name, const std::string& type);
  void remove_input(const ValueView& input);  // It must be unused, or have a default, which then becomes a constant.
  void add_output(const ValueView& value, const std::string& type = {});
  void remove_output(const ValueView& value);

 private:
  std::shared_ptr<core::Document> document_;
};

}  // namespace onnxc
