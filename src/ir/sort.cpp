#include "ir/sort.h"

#include <algorithm>
#include <unordered_map>

#include "ir/walk.h"

namespace onnxc::core {
namespace {

bool is_sorted(const Graph& graph) {
  const auto reads_later_value = [](Node& node) {
    return std::any_of(node.inputs().begin(), node.inputs().end(), [&](const Value* input) {
      const Node* anchor = input && input->producer() ? node.anchor_in(input->graph()) : nullptr;
      return anchor && !input->producer()->comes_before(*anchor);
    });
  };
  for (Node& node : graph.nodes()) {
    if (reads_later_value(node)) return false;
    for (const Graph* body : node.subgraphs()) {
      if (!is_sorted(*body)) return false;
    }
  }
  return !reads_later_value(graph.return_node());
}

// Depth first with an explicit stack: each node is placed right after the last of its missing producers.
void sort_one_graph(Graph& graph, SortResult& result) {
  enum class Mark : uint8_t { unseen, open, placed };
  struct Frame {
    Node* node;
    Values reads;
    size_t next = 0;
  };
  std::unordered_map<const Node*, Mark> marks;
  std::vector<Node*> order;
  std::vector<Frame> stack;
  const auto open = [&](Node* node) {
    marks[node] = Mark::open;
    stack.push_back({node, values_read_by(*node)});
  };
  for (Node& start : graph.nodes()) {
    if (marks[&start] == Mark::unseen) open(&start);
    while (!stack.empty()) {
      Frame& frame = stack.back();
      if (frame.next == frame.reads.size()) {
        marks[frame.node] = Mark::placed;
        order.push_back(frame.node);
        stack.pop_back();
        continue;
      }
      Node* producer = frame.reads[frame.next++]->producer();
      if (!producer || &producer->graph() != &graph || marks[producer] == Mark::placed) continue;
      if (marks[producer] == Mark::open) {
        const auto first = std::find_if(stack.begin(), stack.end(), [&](const Frame& f) { return f.node == producer; });
        for (auto member = first; member != stack.end(); ++member) result.cycle.push_back(member->node);
        return;
      }
      result.reordered = true;
      open(producer);
    }
  }
  for (Node* node : order) node->move_before(graph.return_node());
}

}  // namespace

SortResult sort_nodes(Graph& graph) {
  SortResult result;
  if (is_sorted(graph)) return result;
  for_each_graph(graph, [&](Graph& nested) {
    if (result.cycle.empty()) sort_one_graph(nested, result);
  });
  return result;
}

}  // namespace onnxc::core
