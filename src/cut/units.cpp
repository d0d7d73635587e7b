// Groups nodes into units. A tie is an edge in both directions, so the units are the strongly connected components:
// they take in just the nodes that lie on a path between tied ones, and the graph of units has no cycle.
#include "cut/units.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "ir/walk.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

using Edges = std::vector<std::vector<int>>;

// Runtimes can be fed tensors and sequences of them.
bool can_cross(const Value* value, BoundaryTypes& types) {
  const Fact& fact = types.fact(value);
  if (fact.is_tensor() && fact.elem != ElemType::undefined && fact.shape) return true;
  const Type type = types.type(value);
  const Type& content = type.kind == TypeKind::sequence && type.inner ? *type.inner : type;
  return content.kind == TypeKind::tensor && is_complete(type);
}

// Appends the unvisited vertices that `start` reaches, each after those that it reaches.
void append_in_postorder(const Edges& edges, int start, std::vector<bool>& visited, std::vector<int>& order) {
  if (visited[start]) return;
  visited[start] = true;
  std::vector<std::pair<int, size_t>> path{{start, 0}};
  while (!path.empty()) {
    checkpoint();
    const auto [vertex, next] = path.back();
    if (next == edges[vertex].size()) {
      order.push_back(vertex);
      path.pop_back();
      continue;
    }
    ++path.back().second;
    const int target = edges[vertex][next];
    if (visited[target]) continue;
    visited[target] = true;
    path.emplace_back(target, 0);
  }
}

// Kosaraju's method. The components come in topological order.
Edges strong_components(const Edges& forward) {
  const int count = static_cast<int>(forward.size());
  Edges backward(count), components;
  std::vector<bool> visited(count);
  std::vector<int> finished;
  for (int vertex = 0; vertex < count; ++vertex) {
    for (const int target : forward[vertex]) backward[target].push_back(vertex);
    append_in_postorder(forward, vertex, visited, finished);
  }
  visited.assign(count, false);
  for (auto vertex = finished.rbegin(); vertex != finished.rend(); ++vertex) {
    if (!visited[*vertex]) append_in_postorder(backward, *vertex, visited, components.emplace_back());
  }
  return components;
}

struct NodeGraph {
  std::vector<Node*> nodes;
  Edges edges;
  std::vector<const Value*> ties;
  std::vector<bool> is_constant;
};

NodeGraph link_nodes(const Graph& graph, BoundaryTypes& types, const std::unordered_set<const Value*>& joined) {
  std::vector<Node*> nodes = nodes_needed_for(graph, graph.outputs());
  std::erase_if(nodes, [](const Node* node) { return node->is(Op::Constant) && is_weight(*node->output()); });
  const size_t count = nodes.size();
  NodeGraph linked{std::move(nodes), Edges(count), std::vector<const Value*>(count), std::vector<bool>(count, true)};
  std::vector<int> index_of(graph.model().node_id_limit(), -1);
  for (int i = 0; i < static_cast<int>(count); ++i) {
    checkpoint();
    index_of[linked.nodes[i]->id()] = i;
    for (const Value* read : values_read_by(*linked.nodes[i])) {
      const int source = read->producer() ? index_of[read->producer()->id()] : -1;
      if (source >= 0 ? !linked.is_constant[source] : !read->is_initializer() && read->is_input()) {
        linked.is_constant[i] = false;
      }
      if (source < 0) continue;
      linked.edges[source].push_back(i);
      if (can_cross(read, types) && !joined.contains(read)) continue;
      linked.edges[i].push_back(source);
      linked.ties[source] = read;
    }
  }
  return linked;
}

std::vector<Unit> contract(const NodeGraph& linked, Edges components) {
  std::vector<int> unit_of(linked.nodes.size());
  for (size_t u = 0; u < components.size(); ++u) {
    std::sort(components[u].begin(), components[u].end());
    for (const int member : components[u]) unit_of[member] = static_cast<int>(u);
  }
  std::vector<Unit> units(components.size(), Unit{.is_constant = true});
  for (size_t u = 0; u < units.size(); ++u) {
    checkpoint();
    Unit& unit = units[u];
    for (const int member : components[u]) {
      unit.nodes.push_back(linked.nodes[member]);
      if (!unit.tie) unit.tie = linked.ties[member];
      unit.is_constant = unit.is_constant && linked.is_constant[member];
      for (const int reader : linked.edges[member]) unit.readers.push_back(unit_of[reader]);
    }
    std::sort(unit.readers.begin(), unit.readers.end());
    unit.readers.erase(std::unique(unit.readers.begin(), unit.readers.end()), unit.readers.end());
    std::erase(unit.readers, static_cast<int>(u));
  }
  return units;
}

// Of the units that are ready, takes the one whose place in the graph comes first.
std::vector<int> natural_order(const std::vector<Unit>& units, const Graph& graph) {
  const int count = static_cast<int>(units.size());
  std::vector<const Node*> place(count, &graph.return_node());
  std::vector<int> waiting(count), order;
  for (int u = count - 1; u >= 0; --u) {
    if (!units[u].is_constant) place[u] = units[u].nodes.back();
    for (const int reader : units[u].readers) {
      ++waiting[reader];
      if (units[u].is_constant && place[reader]->comes_before(*place[u])) place[u] = place[reader];
    }
  }
  const auto is_later = [&](int a, int b) { return place[a] == place[b] ? a > b : place[b]->comes_before(*place[a]); };
  std::priority_queue<int, std::vector<int>, decltype(is_later)> ready(is_later);
  for (int u = 0; u < count; ++u) {
    if (waiting[u] == 0) ready.push(u);
  }
  while (!ready.empty()) {
    checkpoint();
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : units[order.back()].readers) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  return order;
}

}  // namespace

Units find_units(const Graph& graph, BoundaryTypes& types, const std::unordered_set<const Value*>& joined) {
  const NodeGraph linked = link_nodes(graph, types, joined);
  std::vector<Unit> found = contract(linked, strong_components(linked.edges));
  const std::vector<int> order = natural_order(found, graph);
  std::vector<int> position(order.size());
  for (size_t i = 0; i < order.size(); ++i) position[order[i]] = static_cast<int>(i);
  Units units{{}, std::vector<int>(graph.model().node_id_limit(), -1)};
  for (const int u : order) {
    for (int& reader : found[u].readers) reader = position[reader];
    for (const Node* node : found[u].nodes) units.by_node_id[node->id()] = position[u];
    units.list.push_back(std::move(found[u]));
  }
  return units;
}

std::vector<View> views_of_parts(Graph& graph, const Units& units, const std::vector<int>& part_of) {
  std::vector<std::vector<Node*>> members(part_of.empty() ? 1 : *std::max_element(part_of.begin(), part_of.end()) + 1);
  for (int u = 0; u < units.size(); ++u) {
    members[part_of[u]].insert(members[part_of[u]].end(), units.list[u].nodes.begin(), units.list[u].nodes.end());
  }
  std::vector<View> views;
  views.reserve(members.size());
  for (std::vector<Node*>& nodes : members) views.push_back(view_of_nodes(graph, std::move(nodes)));
  for (Value* output : graph.outputs()) {
    if (!output->producer() || units.by_node_id[output->producer()->id()] < 0) add_output(views.back(), output);
  }

  std::unordered_set<const Value*> wanted;
  for (const View& view : views) wanted.insert(view.inputs.begin(), view.inputs.end());
  for (Value* input : graph.true_inputs()) {
    if (wanted.contains(input)) continue;
    views.front().inputs.push_back(input);
    if (input->is_initializer()) views.front().initializers.push_back(input);
  }
  // A result that only dead nodes read is no output.
  wanted.insert(graph.outputs().begin(), graph.outputs().end());
  for (View& view : views) erase_if(view.outputs, [&](const Value* output) { return !wanted.contains(output); });
  return views;
}

}  // namespace onnxc::core
