// Checked edits. A value that is defined too late for a new reader moves up, with what it is computed from.
#include "cut/surgery.h"

#include <algorithm>
#include <utility>

#include "cut/lift.h"
#include "cut/lookup.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int kMaxOperands = 1 << 16;

// The nodes from `limit` on that `value` is computed from, in order.
std::vector<Node*> ancestors_from(const Value& value, const Node& limit) {
  std::vector<Node*> found;
  std::unordered_set<const Node*> seen;
  const auto reach = [&](const Value& read) {
    Node* producer = &read.graph() == &limit.graph() ? read.producer() : nullptr;
    if (producer && !producer->comes_before(limit) && seen.insert(producer).second) found.push_back(producer);
  };
  reach(value);
  for (size_t next = 0; next < found.size();) {
    for (const Value* read : values_read_by(*found[next++])) reach(*read);
  }
  std::sort(found.begin(), found.end(), [](const Node* a, const Node* b) { return a->comes_before(*b); });
  return found;
}

// `reader`, or the node around it, in the graph of `value`.
Node& anchor_for(const Value& value, Node& reader) {
  if (Node* anchor = reader.anchor_in(value.graph())) return *anchor;
  throw Error(diagnose(*value.graph().owner(), cat(quote(value.name), " exists only inside a body of this node")));
}

void require_readable(const Value& value, Node& reader) {
  const Node& anchor = anchor_for(value, reader);
  const std::vector<Node*> ancestors = ancestors_from(value, anchor);
  if (ancestors.empty() || ancestors.front() != &anchor) return;
  throw Error(diagnose(anchor, cat(quote(value.name), " is computed from this node, so it cannot be read here")));
}

void hoist_for(const Value& value, Node& reader) {
  Node& anchor = anchor_for(value, reader);
  for (Node* ancestor : ancestors_from(value, anchor)) ancestor->move_before(anchor);
}

Graph& innermost_graph(Graph& outermost, const Values& values) {
  Graph* innermost = &outermost;
  for (const Value* value : values) {
    if (value && innermost->encloses(value->graph())) innermost = &value->graph();
  }
  return *innermost;
}

void erase_unused_nodes(Graph& graph, const std::unordered_set<const Node*>& spared) {
  const auto is_read = [](const Value* result) { return result && !result->is_unused(); };
  for (Node* node = graph.last_node(); node; node = node->previous()) {
    if (std::none_of(node->outputs().begin(), node->outputs().end(), is_read) && !spared.contains(node)) node->erase();
    for (Graph* body : node->subgraphs()) erase_unused_nodes(*body, spared);
  }
}

}  // namespace

Surgery::Surgery(Model& model) : model_(model) {
  for_each_graph(model.graph(), [&](const Graph& graph) {
    for (const Value* value : values_defined_in(graph)) names_.insert(value->name);
  });
}

Node& Surgery::insert(const OpName& op, const Values& inputs, int outputs, Node* position) {
  if (outputs < 1 || outputs > kMaxOperands) throw UsageError(cat("a node cannot have ", counted(outputs, "output")));
  Node& next = position ? *position : innermost_graph(model_.graph(), inputs).return_node();
  for (const Value* input : inputs) {
    if (input) require_readable(*input, next);
  }
  for (const Value* input : inputs) {
    if (input) hoist_for(*input, next);
  }
  Node& node = next.graph().insert_before(next, Op::Other, inputs, 0);
  node.set_op(op);
  for (int i = 0; i < outputs; ++i) node.add_output(fresh_name(op.name));
  return node;
}

void Surgery::set_input(Node& node, int index, Value* value) {
  if (index < 0 || index >= kMaxOperands) throw UsageError(cat("a node cannot have an input ", index));
  if (value) {
    require_readable(*value, node);
    hoist_for(*value, node);
  }
  node.set_input(index, value);
}

void Surgery::replace_uses(Value* value, Value* replacement) {
  struct Reading {
    Node *reader, *anchor;
    int index;
  };
  std::vector<Reading> readings;
  for (const Use& use : value->uses())
    readings.push_back({&use.user(), &anchor_for(*replacement, use.user()), use.index()});
  if (readings.empty() || value == replacement) return;
  std::stable_sort(readings.begin(), readings.end(),
                   [](const Reading& a, const Reading& b) { return a.anchor->comes_before(*b.anchor); });
  const std::vector<Node*> ancestors = ancestors_from(*replacement, *readings.front().anchor);
  const std::unordered_set<const Node*> spared(ancestors.begin(), ancestors.end());
  std::erase_if(readings, [&](const Reading& reading) { return spared.contains(reading.anchor); });
  if (!readings.empty()) hoist_for(*replacement, *readings.front().reader);
  for (const auto& [reader, anchor, index] : readings) {
    reader->is(Op::Return) ? set_result(reader->graph(), index, replacement) : reader->set_input(index, replacement);
  }
}

// A graph returns results of its own nodes, each once. The names of the main graph's outputs are binding.
void Surgery::set_result(Graph& graph, int index, Value* value) {
  Value* earlier = graph.output(index);
  for (int i = 0; i < graph.output_count() && !graph.owner(); ++i) {
    // An output that is listed twice stays one value.
    if (graph.output(i) != earlier && graph.port(i).name == graph.port(index).name)
      return graph.set_output(index, graph.output(i));
  }
  if (!value->producer() || &value->graph() != &graph || is_returned(*value)) {
    value = insert({.name = "Identity"}, {value}, 1, &graph.return_node()).output();
  }
  if (graph.owner() || earlier->is_input()) {
    graph.port(index).name = value->name;
  } else {
    value->name = std::exchange(earlier->name, fresh_name(earlier->name));
  }
  graph.set_output(index, value);
}

std::string Surgery::fresh_name(const std::string& stem) {
  std::string name = stem;
  while (!names_.insert(name).second) name = cat(stem, '_', ++counters_[stem]);
  return name;
}

std::string Surgery::claim_name(const std::string& name) {
  if (name.empty()) throw UsageError("a value's name cannot be empty");
  if (names_.insert(name).second) return name;
  for_each_graph(model_.graph(), [&](Graph& graph) {
    if (find_value(graph, name)) throw Error(diagnose(model_, cat("there is a value ", quote(name), " already")));
  });
  return name;
}

bool is_returned(const Value& value) {
  const Values& outputs = value.graph().outputs();
  return std::find(outputs.begin(), outputs.end(), &value) != outputs.end();
}

Value* move_input_to_front(Value& input) {
  Graph& graph = input.graph();
  Value* moved = graph.insert_input(0, input.name, input.declared);
  if (input.is_initializer()) copy_weight(moved, input);
  input.replace_uses_with(moved);
  const Values& inputs = graph.inputs();
  graph.remove_input(static_cast<int>(std::find(inputs.begin(), inputs.end(), &input) - inputs.begin()));
  if (input.is_initializer()) graph.remove_unused_initializers();
  return moved;
}

void rename_value(Value& value, const std::string& name) {
  value.name = name;
  for (const Use& use : value.uses()) {
    if (use.user().is(Op::Return)) use.user().graph().port(use.index()).name = name;
  }
}

void erase_checked(Node& node) {
  for (const Value* result : node.outputs()) {
    if (!result || result->is_unused()) continue;
    const Node& reader = (*result->uses().begin()).user();
    throw Error(diagnose(node, cat("this node cannot be erased: ", quote(result->name), " is still ",
                                   reader.is(Op::Return) ? "an output" : cat("read by ", describe(reader)))));
  }
  node.erase();
}

std::unordered_set<const Node*> nodes_kept_for_effects(const Graph& graph) {
  std::vector<const Node*> in_order;
  for_each_node(graph, [&](const Node& node) { in_order.push_back(&node); });
  std::unordered_set<const Node*> needed, kept;
  const auto is_needed = [&](const Value* result) {
    if (!result) return false;
    for (const Use& use : result->uses()) {
      const Node* reader = use.user().is(Op::Return) ? use.user().graph().owner() : &use.user();
      if (!reader || needed.contains(reader)) return true;
    }
    return false;
  };
  // Backwards, a node comes after all that read it, and a body's nodes after their owner.
  for (auto at = in_order.rbegin(); at != in_order.rend(); ++at) {
    const Node& node = **at;
    if (std::any_of(node.outputs().begin(), node.outputs().end(), is_needed)) {
      needed.insert(&node);
    } else if (node.is(Op::Other)) {
      for (const Node* holder = &node; holder && !needed.contains(holder); holder = holder->graph().owner())
        kept.insert(holder);
    }
  }
  return kept;
}

void erase_unused(Graph& graph, const std::unordered_set<const Node*>& spared) {
  erase_unused_nodes(graph, spared);
  for_each_graph(graph, [](Graph& inner) { inner.remove_unused_initializers(); });
}

void set_content(Value& value, const Tensor& tensor) {
  Node* constant = value.producer();
  if (!constant) return value.graph().set_initializer(&value, tensor);
  while (!constant->attributes().empty()) constant->remove_attribute(std::string(constant->attributes().front().name));
  constant->set_attribute({"value", tensor});
}

}  // namespace onnxc::core
