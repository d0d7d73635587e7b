#include "passes/precision/thresholds.h"

#include <algorithm>

#include "passes/precision/traits.h"

namespace onnxc::core {
namespace {

class ThresholdSearch {
 public:
  explicit ThresholdSearch(const Knowledge& knowledge) : knowledge_(knowledge) {}

  void mark_dequantized(const Graph& graph) {
    const auto is_dequantized = [&](const Value* input) { return dequantized_.contains(float_source(input)); };
    for (const Node& node : graph.nodes()) {
      for (const Graph* body : node.subgraphs()) mark_dequantized(*body);
      if (node.is(Op::DequantizeLinear) || std::any_of(node.inputs().begin(), node.inputs().end(), is_dequantized))
        dequantized_.insert(&node);
    }
  }

  void trace_back(const Graph& graph) {
    for (const Node* node = graph.last_node(); node; node = node->previous()) {
      for (const Graph* body : node->subgraphs()) trace_back(*body);
      if (node->is(Op::TopK) || node->is(Op::NonMaxSuppression)) ranked_.insert(node);
      if (node->is(Op::QuantizeLinear)) quantized_.insert(node);
      if (node->is(Op::Shape) || node->is(Op::Size)) continue;
      for (const Value* input : node->inputs()) {
        const Node* source = float_source(input);
        if (!source) continue;
        const bool is_light = !is_heavy(source->op());
        if (ranked_.contains(node) && is_light) ranked_.insert(source);
        if (quantized_.contains(node) && (is_light || dequantized_.contains(source))) quantized_.insert(source);
      }
    }
  }

  std::unordered_set<const Node*> found() && {
    ranked_.merge(quantized_);
    return std::move(ranked_);
  }

 private:
  const Node* float_source(const Value* value) const {
    const bool is_float = value && knowledge_.of(value).is_tensor() && knowledge_.of(value).elem == ElemType::float32;
    return is_float ? value->producer() : nullptr;
  }

  const Knowledge& knowledge_;
  std::unordered_set<const Node*> dequantized_, ranked_, quantized_;
};

}  // namespace

std::unordered_set<const Node*> nodes_before_thresholds(const Graph& graph, const Knowledge& knowledge) {
  ThresholdSearch search(knowledge);
  search.mark_dequantized(graph);
  search.trace_back(graph);
  return std::move(search).found();
}

}  // namespace onnxc::core
