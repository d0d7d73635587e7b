#include "passes/precision/thresholds.h"

#include <algorithm>

#include "ops/views.h"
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
      if (magnifies_rounding(*node)) exact_.insert(node);
      if (node->is(Op::QuantizeLinear)) quantized_.insert(node);
      if (node->is(Op::Shape) || node->is(Op::Size)) continue;
      for (int i = 0; i < node->input_count(); ++i) {
        const Node* source = float_source(node->input(i));
        if (!source) continue;
        const bool is_light = !is_heavy(*source) || is_outer_product(*source);
        if ((exact_.contains(node) || is_coordinate(node->op(), i)) && is_light) exact_.insert(source);
        if (quantized_.contains(node) && (is_light || dequantized_.contains(source))) quantized_.insert(source);
      }
    }
  }

  std::unordered_set<const Node*> found() && {
    exact_.merge(quantized_);
    return std::move(exact_);
  }

 private:
  bool magnifies_rounding(const Node& node) const {
    switch (node.op()) {
      case Op::ArgMax:
      case Op::ArgMin:
      case Op::Hardmax:
      case Op::TopK:
      case Op::NonMaxSuppression:
      case Op::Floor:
      case Op::Ceil:
      case Op::Round:
      case Op::Mod:
      case Op::Range:
      case Op::DynamicQuantizeLinear:
      case Op::Sin:
      case Op::Cos:
      case Op::Tan:
      case Op::Binarizer:
      case Op::TreeEnsemble:
      case Op::TreeEnsembleClassifier:
      case Op::TreeEnsembleRegressor:
        return true;
      case Op::Cast:
      case Op::CastLike:
        return is_integer(knowledge_.of(node.output()).elem);
      default:
        return false;
    }
  }

  static bool is_coordinate(Op op, int position) {
    return is_control_input(op, position) ||
           (position == 1 && (op == Op::GridSample || op == Op::RoiAlign || op == Op::MaxRoiPool));
  }

  // Exporters write positions times frequencies as a product of matrices. It sums nothing, so it is as cheap as a Mul.
  bool is_outer_product(const Node& node) const {
    const auto elements_summed = [&](int i, int from_end) {
      const std::optional<Shape>& shape = knowledge_.of(node.input(i)).shape;
      return shape && std::ssize(*shape) >= from_end ? shape->end()[-from_end].constant() : std::nullopt;
    };
    if (node.is(Op::MatMul)) return elements_summed(0, 1) == 1 || elements_summed(1, 2) == 1;
    if (node.is(Op::Gemm)) return elements_summed(1, op::Gemm(node).trans_b() ? 1 : 2) == 1;
    const auto is_vector = [&](const Value* input) { return knowledge_.of(input).rank() == 1; };
    return node.is(Op::Einsum) && std::any_of(node.inputs().begin(), node.inputs().end(), is_vector);
  }

  const Node* float_source(const Value* value) const {
    const bool is_float = value && knowledge_.of(value).is_tensor() && knowledge_.of(value).elem == ElemType::float32;
    return is_float ? value->producer() : nullptr;
  }

  const Knowledge& knowledge_;
  std::unordered_set<const Node*> dequantized_, exact_, quantized_;
};

}  // namespace

std::unordered_set<const Node*> nodes_before_thresholds(const Graph& graph, const Knowledge& knowledge) {
  ThresholdSearch search(knowledge);
  search.mark_dequantized(graph);
  search.trace_back(graph);
  return std::move(search).found();
}

}  // namespace onnxc::core
