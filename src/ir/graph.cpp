// Graph: its borders and its ordered list of nodes.
#include "ir/graph.h"

#include <algorithm>

#include "ir/model.h"

namespace onnxc::core {
namespace {

constexpr uint64_t kOrderGap = uint64_t{1} << 24;

}  // namespace

Graph& Graph::root() {
  Graph* graph = this;
  while (graph->owner_) graph = graph->parent();
  return *graph;
}

Function* Graph::function() const {
  const Graph* graph = this;
  while (graph->owner_) graph = graph->parent();
  return graph->function_;
}

bool Graph::encloses(const Graph& other) const {
  const Graph* graph = &other;
  while (graph && graph != this) graph = graph->parent();
  return graph != nullptr;
}

int Graph::opset(std::string_view domain) const {
  const Function* enclosing = function();
  const int own = enclosing ? imported_version(enclosing->imports, domain) : 0;
  return own > 0 ? own : imported_version(model_->imports, domain);
}

Value* Graph::add_input(std::string name, DeclarationPtr declared) {
  return insert_input(static_cast<int>(inputs_.size()), std::move(name), std::move(declared));
}

Value* Graph::insert_input(int position, std::string name, DeclarationPtr declared) {
  Value& value = model_->new_value(std::move(name));
  value.graph_ = this;
  value.is_input_ = true;
  value.declared = std::move(declared);
  inputs_.insert(inputs_.begin() + position, &value);
  return &value;
}

void Graph::remove_input(int position) {
  inputs_[position]->is_input_ = false;
  inputs_.erase(inputs_.begin() + position);
}

void Graph::list_as_input(Value* initializer) {
  initializer->is_input_ = true;
  inputs_.push_back(initializer);
}

Values Graph::true_inputs() const {
  Values inputs = inputs_;
  if (model_->ir_version < 4) erase_if(inputs, [](const Value* input) { return input->is_initializer(); });
  return inputs;
}

Value* Graph::add_initializer(std::string name, Tensor tensor) {
  Value& value = model_->new_value(std::move(name));
  value.graph_ = this;
  set_initializer(&value, std::move(tensor));
  return &value;
}

Value* Graph::add_sparse_initializer(std::string name, SparseTensor tensor) {
  Value& value = model_->new_value(std::move(name));
  value.graph_ = this;
  set_initializer(&value, std::move(tensor));
  return &value;
}

void Graph::set_initializer(Value* value, Tensor tensor) {
  if (!value->is_initializer()) initializers_.push_back(value);
  value->initializer_ = std::move(tensor);
  value->sparse_initializer_.reset();
}

void Graph::set_initializer(Value* value, SparseTensor tensor) {
  if (!value->is_initializer()) initializers_.push_back(value);
  value->initializer_ = {};
  value->sparse_initializer_ = std::make_unique<const SparseTensor>(std::move(tensor));
}

void Graph::remove_unused_initializers() {
  const bool inputs_are_constant = model_->ir_version < 4;
  const auto is_dead = [&](const Value* value) {
    return value->is_initializer() && value->is_unused() && (!value->is_input() || inputs_are_constant);
  };
  erase_if(inputs_, is_dead);
  erase_if(initializers_, [&](Value* value) {
    if (!is_dead(value)) return false;
    value->initializer_ = {};
    value->sparse_initializer_.reset();
    return true;
  });
}

void Graph::add_output(Value* value, Port port) {
  return_node_->set_input(output_count(), value);
  ports_.push_back(std::move(port));
}

void Graph::insert_output(int position, Value* value, Port port) {
  Values values = outputs();
  values.insert(values.begin() + position, value);
  return_node_->set_inputs(std::move(values));
  ports_.insert(ports_.begin() + position, std::move(port));
}

void Graph::remove_output(int i) {
  Values values = outputs();
  values.erase(values.begin() + i);
  return_node_->set_inputs(std::move(values));
  ports_.erase(ports_.begin() + i);
}

Node& Graph::insert_before(Node& position, Op op, Values inputs, int outputs, Attributes attributes) {
  Node& node = model_->new_node();
  node.op_ = op;
  link(node, position);
  node.set_inputs(std::move(inputs));
  for (int i = 0; i < outputs; ++i) node.add_output();
  node.attributes_ = std::move(attributes);
  for (const Attribute& attribute : node.attributes_) node.adopt_subgraphs(attribute);
  return node;
}

Node& Graph::append(Op op, Values inputs, int outputs, Attributes attributes) {
  return insert_before(*return_node_, op, std::move(inputs), outputs, std::move(attributes));
}

Node& Graph::append(const OpName& name, Values inputs, int outputs, Attributes attributes) {
  Node& node = append(Op::Other, std::move(inputs), outputs, std::move(attributes));
  node.set_op(name);
  return node;
}

void Graph::clear() {
  return_node_->set_inputs({});
  ports_.clear();
  while (last_) last_->erase();
}

void Graph::link(Node& node, Node& position) {
  node.graph_ = this;
  node.next_ = &position == return_node_ ? nullptr : &position;
  node.previous_ = node.next_ ? position.previous_ : last_;
  (node.previous_ ? node.previous_->next_ : first_) = &node;
  (node.next_ ? node.next_->previous_ : last_) = &node;
  ++node_count_;
  nodes_with_subgraphs_ += node.has_subgraphs_ ? 1 : 0;
  assign_order(node);
}

// The node keeps its own links, so that a loop standing on it can go on.
void Graph::unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : first_) = node.next_;
  (node.next_ ? node.next_->previous_ : last_) = node.previous_;
  --node_count_;
  nodes_with_subgraphs_ -= node.has_subgraphs_ ? 1 : 0;
}

// Takes a key between the neighbours'. If there is none, spreads out the shortest run of n following nodes that spans
// more than n * n keys, which costs a logarithmic amount per insertion over time.
void Graph::assign_order(Node& node) {
  const uint64_t base = node.previous_ ? node.previous_->order_ : 0;
  uint64_t count = 2;
  Node* end = node.next_;
  for (; end && end->order_ - base < (count == 2 ? 2 : count * count); end = end->next_) ++count;
  const uint64_t step = end ? (end->order_ - base) / count : kOrderGap;
  uint64_t key = base;
  for (Node* moved = &node; moved != end; moved = moved->next_) moved->order_ = key += step;
}

}  // namespace onnxc::core
