// Model and Function. A Model owns every Graph, Node and Value in it and never moves.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace onnxc::core {

class InputFile;

struct Function {
  OpName name;            // Change it only through Model::rename_function.
  Graph* body = nullptr;  // Passes may give it initializers: legalize() turns them into Constant nodes.
  OpsetImports imports;
  std::vector<std::string> attribute_names;  // Those without a default.
  Attributes attribute_defaults;
  Extras extras;
};

class Model {
 public:
  Model();
  ~Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Graph& graph() const { return *graph_; }
  // An empty graph, to be handed to a node as an attribute. Until then it follows the model's imports; give `owner` to
  // make it that node's from the start, so that it follows an enclosing function's and has a parent().
  Graph& new_graph(Node* owner = nullptr);

  const std::vector<Function*>& functions() const;
  Function& add_function(OpName name);  // With two of one name, calls reach the first.
  Function* find_function(const OpName& name) const;
  void rename_function(Function& function, OpName name);
  void remove_functions(const std::vector<Function*>& doomed);
  // The main graph, then each function's body.
  std::vector<Graph*> roots() const;

  // Exchanges all graphs and functions with `other`. The remaining fields stay.
  void swap_graphs(Model& other);

  // One more than the largest id, for tables indexed by id.
  uint32_t node_id_limit() const;
  uint32_t value_id_limit() const;
  uint32_t graph_id_limit() const;

  int64_t ir_version = 0;
  OpsetImports imports;
  Extras extras;  // Producer, doc string, metadata, training info and the rest; see format/metadata.h.
  // Names that the extras refer to (quantization annotations, training bindings). Such values must keep their names
  // and must not be folded or removed.
  std::vector<std::string> pinned_names;

  // For diagnostics: the file, and its content if it was text.
  std::string source_path;
  std::shared_ptr<const std::string> source_text;
  // The external data files that the source names, as absolute paths.
  std::vector<std::string> data_files;
  // The files that its tensors were loaded from. No result may be trusted once another program has rewritten one.
  std::vector<std::shared_ptr<const InputFile>> mapped_files;

 private:
  friend class Graph;
  friend class Node;
  Node& new_node();
  Value& new_value(std::string name);

  struct Arena;
  std::unique_ptr<Arena> arena_;
  Graph* graph_;
};

}  // namespace onnxc::core
