// Works out the border of a set of nodes.
#include "cut/view.h"

#include <algorithm>

#include "ir/walk.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

void add_read_value(View& view, Value* value) {
  if (&value->graph() != view.graph) {
    view.outer_values.push_back(value);
    return;
  }
  if (!is_weight(*value)) view.inputs.push_back(value);
  if (is_weight(*value) || value->is_initializer()) view.initializers.push_back(value);
}

bool is_listed(const Values& values, const Value* value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

bool leaves(const Value& value, const Graph& graph, const std::unordered_set<const Node*>& members) {
  const bool is_copied = is_weight(value);
  for (const Use& use : value.uses()) {
    const Node* reader = use.user().anchor_in(graph);
    if (reader == &graph.return_node() || (!is_copied && !members.contains(reader))) return true;
  }
  return false;
}

bool in_graph_order(const Node* a, const Node* b) { return a->comes_before(*b); }

}  // namespace

View view_of_graph(Graph& graph) {
  View view{&graph, {}, graph.true_inputs(), graph.outputs(), graph.initializers(), captured_values(graph)};
  for (Node& node : graph.nodes()) view.nodes.push_back(&node);
  return view;
}

View view_of_nodes(Graph& graph, std::vector<Node*> nodes) {
  std::sort(nodes.begin(), nodes.end(), in_graph_order);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  const std::unordered_set<const Node*> members(nodes.begin(), nodes.end());
  View view{&graph, std::move(nodes)};
  std::unordered_set<const Value*> seen;
  for (const Node* node : view.nodes) {
    checkpoint();
    for (Value* read : values_read_by(*node)) {
      if (!members.contains(read->producer()) && seen.insert(read).second) add_read_value(view, read);
    }
    for (Value* result : node->outputs()) {
      if (result && leaves(*result, graph, members)) view.outputs.push_back(result);
    }
  }
  return view;
}

void add_output(View& view, Value* value) {
  if (is_listed(view.outputs, value)) return;
  view.outputs.push_back(value);
  Node* producer = &value->graph() == view.graph ? value->producer() : nullptr;
  if (producer && std::binary_search(view.nodes.begin(), view.nodes.end(), producer, in_graph_order)) return;
  if (is_listed(view.inputs, value) || is_listed(view.initializers, value) || is_listed(view.outer_values, value))
    return;
  add_read_value(view, value);
}

std::vector<Node*> nodes_needed_for(const Graph& graph, const Values& outputs,
                                    const std::unordered_set<const Value*>& given) {
  std::vector<bool> is_needed(graph.model().node_id_limit());
  const auto need = [&](const Values& values) {
    for (const Value* value : values) {
      if (value->producer() && !given.contains(value)) is_needed[value->producer()->id()] = true;
    }
  };
  need(outputs);
  std::vector<Node*> nodes;
  for (Node* node = graph.last_node(); node; node = node->previous()) {
    if (!is_needed[node->id()]) continue;
    nodes.push_back(node);
    need(values_read_by(*node));
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

}  // namespace onnxc::core
