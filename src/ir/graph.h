// Value, Node and Graph: the one in-memory form of a computation.
//
// Identity is the object; a name is a hint until legalize() (ir/legalize.h). A node in a subgraph points straight at an
// outer Value, and a graph's outputs are operands of a hidden return node, so there is one kind of use. All three live
// in their Model's arena: ids are dense, an erased node stays as a tombstone, and pointers stay valid until compact()
// (ir/clone.h).
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attribute.h"
#include "ir/imports.h"
#include "ir/op.h"
#include "ir/tensor.h"
#include "ir/type.h"

namespace onnxc::core {

class Graph;
class Model;
class Node;
class Value;
struct Function;

using Values = SmallVector<Value*, 2>;
using Attributes = std::vector<Attribute>;

// Walks an intrusive list. The next item is fetched before the loop body runs, so the body may unlink the current one;
// items that it inserts directly after the current one are not visited.
template <class T>
class LinkedRange {
 public:
  struct Iterator {
    T* current;
    T* following;
    T& operator*() const { return *current; }
    void operator++() { *this = {following, following ? following->next() : nullptr}; }
    bool operator!=(const Iterator& other) const { return current != other.current; }
  };
  explicit LinkedRange(T* first) : first_(first) {}
  Iterator begin() const { return {first_, first_ ? first_->next() : nullptr}; }
  Iterator end() const { return {nullptr, nullptr}; }

 private:
  T* first_;
};

// One operand of one node, and a link in its value's use list.
class Use {
 public:
  Node& user() const { return *user_; }
  int index() const;
  Use* next() const { return next_; }

 private:
  friend class Node;
  Node* user_ = nullptr;
  Use* next_ = nullptr;
  Use* previous_ = nullptr;
};

class Value {
 public:
  uint32_t id() const { return id_; }
  Graph& graph() const;  // Where it is defined.
  // Null for an input or initializer.
  Node* producer() const { return producer_; }
  Node* producer_if(Op op) const;
  int output_index() const { return output_index_; }
  bool is_input() const { return is_input_; }
  bool is_initializer() const { return initializer_ || sparse_initializer_; }

  // An initializer's data, which for an input is only a default. See constant().
  const Tensor& initializer() const { return initializer_; }
  const SparseTensor* sparse_initializer() const { return sparse_initializer_.get(); }
  // The tensor that this value always holds, from an initializer that no caller can override or from a Constant node in
  // any dense spelling; otherwise no tensor.
  Tensor constant() const;
  bool is_constant() const;  // The same as a test, without a copy.

  int use_count() const { return use_count_; }
  bool is_unused() const { return use_count_ == 0; }
  LinkedRange<Use> uses() const { return LinkedRange<Use>(first_use_); }
  // The reader, if there is exactly one use. It may be a return node, or lie in a subgraph.
  Node* only_user() const { return use_count_ == 1 ? &first_use_->user() : nullptr; }
  void replace_uses_with(Value* other);

  std::string name;
  // From the graph's input list for an input, else from value_info; may be null, and may be stale.
  DeclarationPtr declared;
  // Position in value_info. Entries are written in this order, then in the order of definition.
  uint32_t declared_order = UINT32_MAX;
  const Type* declared_type() const { return declared && declared->type ? &*declared->type : nullptr; }

 private:
  friend class Graph;
  friend class Model;
  friend class Node;
  uint32_t id_ = 0;
  int output_index_ = 0;
  int use_count_ = 0;
  bool is_input_ = false;
  Graph* graph_ = nullptr;
  Node* producer_ = nullptr;
  Use* first_use_ = nullptr;
  Tensor initializer_;
  std::unique_ptr<const SparseTensor> sparse_initializer_;
};

// Names an operator or function. The standard domain is always "".
struct OpName {
  std::string domain, name, overload;
  bool operator==(const OpName&) const = default;
};
// "Relu", "local.wave:even".
std::string to_string(const OpName& name);

// Where a node stood in a text file; line 0 if it came from elsewhere.
struct SourcePosition {
  int line = 0, column = 0;
};

class Node {
 public:
  uint32_t id() const { return id_; }
  // Op::Other for a call or an operator outside ai.onnx and ai.onnx.ml; Op::Return for a graph's hidden return node.
  Op op() const { return op_; }
  bool is(Op op) const { return op_ == op; }
  std::string_view op_type() const;
  std::string_view domain() const;
  OpName op_name() const;
  void set_op(Op op);
  void set_op(const OpName& name);
  // The imported version of this node's domain where the node stands; 0 if it is not imported.
  int opset() const;
  // The model-local function that this node calls, if any.
  Function* callee() const;

  // An omitted optional input or output is null, and so is any index past the end.
  const Values& inputs() const { return inputs_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  Value* input(int i) const { return i < input_count() ? inputs_[i] : nullptr; }
  void set_input(int i, Value* value);  // Pads with omitted inputs if needed.
  void set_inputs(Values values);
  void drop_trailing_omitted_inputs();
  const Values& outputs() const { return outputs_; }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  Value* output(int i = 0) const { return i < output_count() ? outputs_[i] : nullptr; }
  bool is_unread() const;
  Value* add_output(std::string name = {});
  void add_omitted_output() { outputs_.push_back(nullptr); }
  void remove_output(int i);  // It must be unused. Later outputs move up.

  const Attributes& attributes() const { return attributes_; }
  const Attribute* attribute(std::string_view name) const;
  // These know nothing of schemas: the caller gives the default. Check has_attribute_references() first.
  int64_t int_attribute(std::string_view name, int64_t fallback) const;
  float float_attribute(std::string_view name, float fallback) const;
  std::string_view string_attribute(std::string_view name, std::string_view fallback) const;
  Ints ints_attribute(std::string_view name, Ints fallback = {}) const;
  Graph* graph_attribute(std::string_view name) const;
  bool has_attribute_references() const;
  // A graph in an attribute becomes this node's. One that is replaced or removed is cleared, unless it has a new owner.
  void set_attribute(Attribute attribute);
  void append_attribute(Attribute attribute);  // Keeps an earlier one of the same name, as a reader must.
  void remove_attribute(std::string_view name);
  bool has_subgraphs() const { return has_subgraphs_; }
  std::vector<Graph*> subgraphs() const;

  Graph& graph() const { return *graph_; }
  Model& model() const;
  Node* next() const { return next_; }  // Null after the last; the return node is not in the list.
  Node* previous() const { return previous_; }
  // For two nodes of one graph, in constant time. The return node comes last.
  bool comes_before(const Node& other) const { return order_ < other.order_; }
  // This node, or the If, Loop or Scan in `graph` that holds it at any depth; null if it is not inside `graph`.
  Node* anchor_in(const Graph& graph);
  // May cross graphs. `position` may be a return node.
  void move_before(Node& position);
  // Drops its operands and bodies. Its outputs must be unused, or be read only by nodes that are erased next.
  void erase();
  bool is_erased() const { return erased_; }

  std::string name;
  Extras extras;
  SourcePosition position;

 private:
  friend class Graph;
  friend class Model;
  friend class Use;
  void link_use(int i);
  void unlink_use(int i);
  void set_has_subgraphs(bool has);
  void adopt_subgraphs(const Attribute& attribute);
  void release_subgraphs(const Attribute& attribute);

  uint32_t id_ = 0;
  Op op_ = Op::Other;
  bool erased_ = false;
  bool has_subgraphs_ = false;
  Node* next_ = nullptr;
  Graph* graph_ = nullptr;
  Values inputs_;
  Values outputs_;
  Attributes attributes_;
  std::unique_ptr<OpName> other_name_;
  SmallVector<Use, 2> uses_;
  Node* previous_ = nullptr;
  uint64_t order_ = 0;
};

// An entry of a graph's output list. Only the main graph's output names are binding.
struct Port {
  std::string name;
  DeclarationPtr declared;
  const Type* declared_type() const { return declared && declared->type ? &*declared->type : nullptr; }
};

// A value_info entry that no Value carries: it names nothing defined here, names an input, or repeats another.
struct StrayDeclaration {
  std::string name;
  DeclarationPtr declared;
  uint32_t order = 0;
};

// The main graph, a function's body, or a body of a node. Its nodes are always in topological order, counting what
// their bodies read; whoever edits must keep them so, or call sort_nodes() (ir/sort.h).
class Graph {
 public:
  uint32_t id() const { return id_; }
  Model& model() const { return *model_; }
  Node* owner() const { return owner_; }
  Graph* parent() const { return owner_ ? &owner_->graph() : nullptr; }
  Graph& root();                            // The main graph or function body around this one.
  Function* function() const;               // The function around it at any depth, if any.
  bool encloses(const Graph& other) const;  // True for itself.
  // The imported version of `domain`, by the enclosing function or else the model; 0 if it is not imported.
  int opset(std::string_view domain) const;
  int opset() const;  // Of the standard domain.

  const Values& inputs() const { return inputs_; }
  Value* add_input(std::string name, DeclarationPtr declared = nullptr);
  Value* insert_input(int position, std::string name, DeclarationPtr declared = nullptr);
  void remove_input(int position);         // It must be unused, or be an initializer, which then stays one.
  void list_as_input(Value* initializer);  // Appends one of this graph's initializers to the inputs.
  // The inputs that a caller or the owner supplies: before IR version 4, those that are not initializers.
  Values true_inputs() const;

  // Dense and sparse ones, in order. An input with a default is in both lists.
  const Values& initializers() const { return initializers_; }
  Value* add_initializer(std::string name, Tensor tensor);
  void set_initializer(Value* value, Tensor tensor);  // Of an input or initializer of this graph.
  void set_initializer(Value* value, SparseTensor tensor);
  Value* add_sparse_initializer(std::string name, SparseTensor tensor);
  void remove_unused_initializers();  // Keeps defaults that a caller may override.

  const Values& outputs() const { return return_node_->inputs(); }
  int output_count() const { return return_node_->input_count(); }
  Value* output(int i) const { return return_node_->input(i); }
  Port& port(int i) { return ports_[i]; }
  const Port& port(int i) const { return ports_[i]; }
  // `value` may be defined in any enclosing graph and may be returned twice: legalize() adds what ONNX needs.
  void add_output(Value* value, Port port = {});
  void insert_output(int position, Value* value, Port port = {});
  void set_output(int i, Value* value) { return_node_->set_input(i, value); }
  void remove_output(int i);
  Node& return_node() const { return *return_node_; }

  LinkedRange<Node> nodes() const { return LinkedRange<Node>(first_); }
  Node* first_node() const { return first_; }
  Node* last_node() const { return last_; }
  int64_t node_count() const { return node_count_; }
  bool has_subgraphs() const { return nodes_with_subgraphs_ > 0; }
  // A new node with `outputs` unnamed results. `position` may be the return node.
  Node& insert_before(Node& position, Op op, Values inputs, int outputs = 1, Attributes attributes = {});
  Node& append(Op op, Values inputs, int outputs = 1, Attributes attributes = {});
  Node& append(const OpName& name, Values inputs, int outputs = 1, Attributes attributes = {});
  // Erases every node and output.
  void clear();

  std::string name;
  Extras extras;
  std::vector<StrayDeclaration> stray_declarations;

 private:
  friend class Model;
  friend class Node;
  void link(Node& node, Node& position);
  void unlink(Node& node);
  void assign_order(Node& node);

  uint32_t id_ = 0;
  Model* model_ = nullptr;
  const OpsetImports* model_imports_ = nullptr;
  Node* owner_ = nullptr;
  Function* function_ = nullptr;
  Values inputs_, initializers_;
  std::vector<Port> ports_;
  Node* return_node_ = nullptr;
  Node* first_ = nullptr;
  Node* last_ = nullptr;
  int64_t node_count_ = 0, nodes_with_subgraphs_ = 0;
};

inline Node* Value::producer_if(Op op) const { return producer_ && producer_->is(op) ? producer_ : nullptr; }
inline Graph& Value::graph() const { return producer_ ? producer_->graph() : *graph_; }
inline bool Value::is_constant() const {
  if (producer_ || is_input_) return (is_input_ || producer_->is(Op::Constant)) && constant();
  return static_cast<bool>(initializer_);
}
inline int Use::index() const { return static_cast<int>(this - user_->uses_.data()); }
inline bool Node::is_unread() const {
  for (const Value* output : outputs_) {
    if (output && !output->is_unused()) return false;
  }
  return true;
}
inline int Graph::opset() const { return owner_ || function_ ? opset("") : imported_version(*model_imports_, ""); }
inline int Node::opset() const { return is_in_standard_domain(op_) ? graph_->opset() : graph_->opset(domain()); }
inline const Attribute* Node::attribute(std::string_view name) const {
  for (const Attribute& attribute : attributes_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}
inline bool Node::has_attribute_references() const {
  for (const Attribute& attribute : attributes_) {
    if (!attribute.reference.empty()) return true;
  }
  return false;
}
inline Model& Node::model() const { return graph_->model(); }

}  // namespace onnxc::core
