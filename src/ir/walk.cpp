#include "ir/walk.h"

#include <unordered_set>
#include "ir/model.h"

namespace onnxc::core {
namespace {

void collect_captures(const Graph& outermost, const Graph& graph, std::unordered_set<const Value*>& seen, Values& out) {
  const auto read = [&](const Node& node) {
    for (Value* input : node.inputs()) {
      if (input && !outermost.encloses(input->graph()) && seen.insert(input).second) out.push_back(input);
    }
  };
  for (const Node& node : graph.nodes()) {
    read(node);
    for (const Graph* body : node.subgraphs()) collect_captures(outermost, *body, seen, out);
  }
  read(graph.return_node());
}

}  // namespace

Values values_defined_under(Graph& graph) {
  Values values;
  for_each_graph(graph, [&](const Graph& nested) {
    values.insert(values.end(), nested.inputs().begin(), nested.inputs().end());
    values.insert(values.end(), nested.initializers().begin(), nested.initializers().end());
    for (const Node& node : nested.nodes()) values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  });
  core::erase(values, nullptr);
  return values;
}

Values captured_values(const Graph& graph) {
  std::unordered_set<const Value*> seen;
  Values captured;
  collect_captures(graph, graph, seen, captured);
  return captured;
}

Values values_read_by(const Node& node) {
  Values read = node.inputs();
  core::erase(read, nullptr);
  for (const Graph* body : node.subgraphs()) {
    const Values captured = captured_values(*body);
    read.insert(read.end(), captured.begin(), captured.end());
  }
  return read;
}

Graph& common_graph(Graph& a, const Graph& b) {
  Graph* graph = &a;
  while (!graph->encloses(b)) graph = graph->parent();
  return *graph;
}

bool is_visible_at(const Value& value, Node& position) {
  const Node* anchor = position.anchor_in(value.graph());
  const Node* producer = value.producer();
  if (!anchor) return false;
  if (!producer) return true;
  return !producer->is_erased() && producer->output(value.output_index()) == &value && producer->comes_before(*anchor);
}

std::vector<const Graph*> graphs_run_by(const Node& node) {
  std::vector<const Graph*> graphs;
  std::unordered_set<const Function*> called;
  const auto enter = [&](const Node& runner) {
    for (const Graph* body : runner.subgraphs()) graphs.push_back(body);
    const Function* callee = runner.callee();
    if (!callee || !called.insert(callee).second) return;
    graphs.push_back(callee->body);
    for (const Attribute& fallback : callee->attribute_defaults) {
      graphs.insert(graphs.end(), fallback.graphs().begin(), fallback.graphs().end());
    }
  };
  enter(node);
  for (size_t next = 0; next < graphs.size();) {
    for (const Node& inner : graphs[next++]->nodes()) enter(inner);
  }
  return graphs;
}

}  // namespace onnxc::core
