// Workspace: a Builder with what a person at it needs: names that are unique at once, outputs, and edits.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "author/builder.h"

namespace onnxc::core {

class Workspace : public Builder {
 public:
  explicit Workspace(int opset) : Builder(opset) {}
  explicit Workspace(std::shared_ptr<Model> model);

  // Names a value that has no name after `stem`, or after its operator.
  Value* named(Value* value, std::string_view stem = {});
  // A name that no value has, and that is not given out again.
  std::string fresh_name(const std::string& stem);
  void rename(Value* value, const std::string& name);
  Value* find(const std::string& name) const;

  Value* add_input(const std::string& name, const Type& type);
  void add_output(const std::string& name, const Operand& operand, const std::optional<Type>& type);
  void remove_output(const std::string& name);
  // States the type of a value that inference cannot tell, such as the result of a custom operator.
  void declare_type(Value* value, const Type& type);
  // Whatever read `old` reads `replacement`, except the nodes that compute it. An input that is left unread is removed.
  void replace(Value* old, const Operand& replacement);

  std::shared_ptr<Model> build() const;  // A finished copy.
  // The entry of an output, whose type is inferred if it is not stated.
  Port make_port(const std::string& name, const Value* value, const std::optional<Type>& type) const;

 protected:
  using Names = std::unordered_set<std::string>;
  static void finish(Model& copy, const Names& inferred_outputs);

 private:
  void require_main_graph(std::string_view action) const;

  Names output_names_, inferred_outputs_;
  std::unordered_map<std::string, Value*> values_;
  std::unordered_map<std::string, int64_t> counters_;
};

// The nodes that `values` are computed from, leaving out those inside bodies.
std::unordered_set<const Node*> nodes_computing(Values values);

}  // namespace onnxc::core
