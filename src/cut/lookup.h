// Finds what a user names, and explains when it is not there.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/model.h"

namespace onnxc::core {

// The inputs, initializers and node outputs of `graph` itself. An input with a default is listed once.
Values values_defined_in(const Graph& graph);
std::vector<std::string> names_of(const Values& values);
// "'a', 'b' and 3 more".
std::string list_names(const Values& values);

// Among values_defined_in(graph); null if there is none. For many names, see ValueNames.
Value* find_value(const Graph& graph, std::string_view name);

// The values of one graph by name, as they are when this is made.
class ValueNames {
 public:
  explicit ValueNames(Graph& graph);
  Value* find(const std::string& name) const;
  // These throw Error for an unknown name. A name that is repeated counts once.
  Value* at(const std::string& name) const;
  Values at(const std::vector<std::string>& names) const;

 private:
  Graph& graph_;
  std::unordered_map<std::string, Value*> values_;
};

// Throws Error unless `name` is an input of the main graph that a caller supplies.
Value* find_model_input(const Model& model, const std::string& name);

// A body at any depth inside `graph`. `name` is the node's name, one of its outputs or, if it is the only such node,
// its operator; ":attribute" after it chooses among several bodies.
Graph& find_body(const Graph& graph, std::string_view name);

// The operator as lists spell it: "Conv", or "com.microsoft.Gelu".
std::string qualified_op_type(const Node& node);

}  // namespace onnxc::core
