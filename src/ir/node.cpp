// Node: operands, results and attributes.
#include <algorithm>

#include "ir/graph.h"
#include "ir/model.h"
#include "support/text.h"

namespace onnxc::core {

std::string to_string(const OpName& name) {
  return cat(name.domain, name.domain.empty() ? "" : ".", name.name, name.overload.empty() ? "" : ":", name.overload);
}

std::string_view Node::op_type() const { return other_name_ ? other_name_->name : name_of(op_); }
std::string_view Node::domain() const { return other_name_ ? other_name_->domain : domain_of(op_); }

OpName Node::op_name() const {
  return other_name_ ? *other_name_ : OpName{std::string(domain_of(op_)), std::string(name_of(op_)), {}};
}

void Node::set_op(Op op) {
  op_ = op;
  other_name_.reset();
}

void Node::set_op(const OpName& name) {
  op_ = name.overload.empty() ? find_op(name.domain, name.name) : Op::Other;
  other_name_ = op_ == Op::Other ? std::make_unique<OpName>(name) : nullptr;
  if (other_name_ && other_name_->domain == "ai.onnx") other_name_->domain.clear();
}

Function* Node::callee() const { return other_name_ ? model().find_function(*other_name_) : nullptr; }

void Node::link_use(int i) {
  Use& use = uses_[i];
  use.user_ = this;
  Value* value = inputs_[i];
  if (!value) return;
  use.previous_ = nullptr;
  use.next_ = value->first_use_;
  if (use.next_) use.next_->previous_ = &use;
  value->first_use_ = &use;
  ++value->use_count_;
}

void Node::unlink_use(int i) {
  Value* value = inputs_[i];
  if (!value) return;
  const Use& use = uses_[i];
  (use.previous_ ? use.previous_->next_ : value->first_use_) = use.next_;
  if (use.next_) use.next_->previous_ = use.previous_;
  --value->use_count_;
}

void Node::set_input(int i, Value* value) {
  if (i >= input_count()) {
    // Growing may move the uses, which are links in other values' lists.
    const bool moves = uses_.capacity() <= static_cast<size_t>(i);
    const int linked = moves ? input_count() : 0;
    for (int j = 0; j < linked; ++j) unlink_use(j);
    inputs_.resize(i + 1);
    uses_.resize(i + 1);
    for (int j = 0; j < linked; ++j) link_use(j);
  }
  unlink_use(i);
  inputs_[i] = value;
  link_use(i);
}

void Node::set_inputs(Values values) {
  for (int i = 0; i < input_count(); ++i) unlink_use(i);
  inputs_ = std::move(values);
  uses_.resize(inputs_.size());
  for (int i = 0; i < input_count(); ++i) link_use(i);
}

Value* Node::add_output(std::string name) {
  Value& value = model().new_value(std::move(name));
  value.producer_ = this;
  value.output_index_ = output_count();
  outputs_.push_back(&value);
  return &value;
}

void Node::drop_trailing_omitted_inputs() {
  // Loop's two optional inputs must keep their places.
  if (inputs_.empty() || inputs_.back() || is(Op::Loop)) return;
  Values inputs = inputs_;
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  set_inputs(std::move(inputs));
}

void Node::remove_output(int i) {
  outputs_.erase(outputs_.begin() + i);
  for (; i < output_count(); ++i) {
    if (outputs_[i]) outputs_[i]->output_index_ = i;
  }
}

int64_t Node::int_attribute(std::string_view name, int64_t fallback) const {
  const Attribute* found = attribute(name);
  return found ? found->integer() : fallback;
}

float Node::float_attribute(std::string_view name, float fallback) const {
  const Attribute* found = attribute(name);
  return found ? found->real() : fallback;
}

std::string_view Node::string_attribute(std::string_view name, std::string_view fallback) const {
  const Attribute* found = attribute(name);
  return found ? std::string_view(found->string()) : fallback;
}

Ints Node::ints_attribute(std::string_view name, Ints fallback) const {
  if (const Attribute* found = attribute(name)) return found->integers();
  return fallback;
}

Graph* Node::graph_attribute(std::string_view name) const {
  const Attribute* found = attribute(name);
  return found ? found->graph() : nullptr;
}

void Node::set_has_subgraphs(bool has) {
  if (has != has_subgraphs_) graph_->nodes_with_subgraphs_ += has ? 1 : -1;
  has_subgraphs_ = has;
}

void Node::adopt_subgraphs(const Attribute& attribute) {
  for (Graph* body : attribute.graphs()) {
    body->owner_ = this;
    set_has_subgraphs(true);
  }
}

void Node::release_subgraphs(const Attribute& attribute) {
  if (attribute.graphs().empty()) return;
  const std::vector<Graph*> kept = subgraphs();
  for (Graph* body : attribute.graphs()) {
    if (body->owner_ == this && std::find(kept.begin(), kept.end(), body) == kept.end()) body->clear();
  }
  set_has_subgraphs(!kept.empty());
}

void Node::append_attribute(Attribute attribute) {
  adopt_subgraphs(attribute);
  attributes_.push_back(std::move(attribute));
}

void Node::set_attribute(Attribute attribute) {
  for (Attribute& existing : attributes_) {
    if (existing.name != attribute.name) continue;
    std::swap(existing, attribute);
    adopt_subgraphs(existing);
    release_subgraphs(attribute);
    return;
  }
  append_attribute(std::move(attribute));
}

void Node::remove_attribute(std::string_view name) {
  const Attribute* found = attribute(name);
  if (!found) return;
  const auto place = attributes_.begin() + (found - attributes_.data());
  const Attribute removed = std::move(*place);
  attributes_.erase(place);
  release_subgraphs(removed);
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> bodies;
  if (!has_subgraphs_) return bodies;
  for (const Attribute& attribute : attributes_) {
    for (Graph* body : attribute.graphs()) bodies.push_back(body);
  }
  return bodies;
}

Node* Node::anchor_in(const Graph& graph) {
  Node* node = this;
  while (node && node->graph_ != &graph) node = node->graph_->owner();
  return node;
}

void Node::move_before(Node& position) {
  if (&position == this) return;
  graph_->unlink(*this);
  position.graph().link(*this, position);
}

void Node::erase() {
  if (erased_) return;
  if (has_subgraphs_) {
    for (Graph* body : subgraphs()) {
      if (body->owner_ == this) body->clear();
    }
  }
  for (int i = 0; i < input_count(); ++i) unlink_use(i);
  inputs_ = {};
  uses_ = {};
  attributes_ = Attributes();
  extras = {};
  set_has_subgraphs(false);
  graph_->unlink(*this);
  erased_ = true;
}

}  // namespace onnxc::core
