// GraphView, NodeView and ValueView: read-only handles into a Model, or into the model of a GraphEditor.
//
// A handle keeps its model alive and shows it as it is now. Once what it stands for has been erased, using it throws
// UsageError. Handles that stem from one GraphView share a cache of types, so they belong to one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "onnxc/model.h"
#include "onnxc/tensor_view.h"

namespace onnxc {

namespace core {
class Document;
class Graph;
class Node;
class Value;

// It cannot be moved from, so it is never empty.
template <class Target>
struct Handle {
  Handle(std::shared_ptr<Document> holder, Target* held) : document(std::move(holder)), target(held) {}
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;
  bool operator==(const Handle& other) const { return target == other.target; }
  std::shared_ptr<Document> document;
  Target* target;
};
}  // namespace core

class GraphView;
class NodeView;

// Unknown, a size, or a name such as "batch" or "past + seq".
using Dimension = std::variant<std::monostate, int64_t, std::string>;
// std::monostate stands for an absent attribute, and for the rare kinds: sparse tensors, types, and lists of tensors or
// graphs.
using AttributeValue = std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>,
                                    std::vector<double>, std::vector<std::string>, TensorView, GraphView>;

class ValueView {
 public:
  std::string name() const;
  // These three are inferred. The type is in the text syntax: "float[batch,3]".
  std::string type() const;
  int element_type() const;  // 0 if it is unknown, or if this is no tensor.
  std::optional<std::vector<Dimension>> shape() const;

  GraphView graph() const;  // Where it is defined.
  std::optional<NodeView> producer() const;
  std::vector<NodeView> readers() const;  // At any depth, each once.
  bool is_input() const;
  bool is_output() const;
  bool is_constant() const;  // A Constant node's result, or an initializer that no caller can override.
  // The content of a dense constant, or the default of an input.
  std::optional<TensorView> tensor() const;

  bool is_erased() const;
  size_t hash() const;
  bool operator==(const ValueView&) const = default;

 private:
  friend class core::Document;
  explicit ValueView(const core::Handle<core::Value>& handle) : handle_(handle) {}
  core::Handle<core::Value> handle_;
};

class NodeView {
 public:
  std::string name() const;
  std::string op_type() const;
  std::string domain() const;
  // An omitted one is std::nullopt.
  std::vector<std::optional<ValueView>> inputs() const;
  std::vector<std::optional<ValueView>> outputs() const;
  std::vector<std::string> attribute_names() const;
  AttributeValue attribute(const std::string& name) const;
  std::vector<GraphView> bodies() const;
  GraphView graph() const;

  bool is_erased() const;
  size_t hash() const;
  bool operator==(const NodeView&) const = default;

 private:
  friend class core::Document;
  explicit NodeView(const core::Handle<core::Node>& handle) : handle_(handle) {}
  core::Handle<core::Node> handle_;
};

// A graph, a body at any depth, or some of the nodes of either.
class GraphView {
 public:
  explicit GraphView(const Model& model);  // Of the main graph.

  // A body at any depth inside this graph. `node` is the name of an If, Loop or Scan, one of its outputs or, if it is
  // the only one, its operator; ":then_branch" after it chooses among several bodies.
  GraphView body(const std::string& node) const;
  // Some nodes of this graph. Its outputs are their results that other nodes read or that the graph returns.
  GraphView subset(const std::vector<NodeView>& nodes) const;
  ValueView value(const std::string& name) const;  // Among all that the graph itself defines.

  std::string name() const;
  std::optional<NodeView> owner() const;  // The node whose body this is.
  std::vector<NodeView> nodes() const;    // In topological order.
  std::vector<ValueView> inputs() const;
  std::vector<ValueView> outputs() const;
  // For a subset: the initializers that it reads, and the results of Constant nodes outside it.
  std::vector<ValueView> initializers() const;
  // What it reads, at any depth, of the graphs around it; in order of first use.
  std::vector<ValueView> outer_values() const;

  // A serialized GraphProto, in which outer values stay free names. `include_initializers` adds initializers(), and
  // then the constants among outer_values(); `include_outer_scope` adds the types of outer_values() to value_info.
  std::string to_graph(bool include_initializers, bool include_outer_scope) const;
  // A model that runs alone and shares its weights with this one. Outer constants become initializers, and other outer
  // values become inputs, after inputs().
  Model to_model() const;

 private:
  friend class core::Document;
  explicit GraphView(const core::Handle<core::Graph>& handle) : handle_(handle) {}
  core::Handle<core::Graph> handle_;
  std::optional<std::vector<core::Node*>> subset_;
};

}  // namespace onnxc
