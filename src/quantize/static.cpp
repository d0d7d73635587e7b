// Static int8 in QuantizeLinear/DequantizeLinear form: uint8 activations with one scale, int8 weights with one for each
// output channel. A runtime fuses a node whose operands are all dequantized, and whose result is quantized, into one
// integer kernel. Matrix products also have kernels with a float result, so theirs is not rounded.
#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "ops/emitter.h"
#include "quantize/apply.h"
#include "quantize/integer_ops.h"

namespace onnxc::core::quantize {
namespace {

struct Step {
  float scale = 1;
  int zero_point = 0;
};

Step step_for(Range range) {
  const float scale = range.high / 255 - range.low / 255;
  if (!(scale > 1e-15F)) return {1e-15F, 0};
  return {scale, static_cast<int>(std::lround(-range.low / scale))};
}

class StaticRewriter {
 public:
  StaticRewriter(const Layers& layers, const Choices& choices, const Context& context)
      : graph_(layers.front().node->graph()), choices_(choices), context_(context) {
    for (const Layer& layer : layers) layers_[layer.node] = &layer;
  }

  void run() {
    const std::vector<Node*> nodes = integer_nodes();
    for (Node* node : nodes) {
      const auto layer = layers_.find(node);
      if (layer != layers_.end()) {
        rewrite_layer(*layer->second);
      } else {
        for (Value* operand : integer_operands(*node)) {
          Value* rounded = rounded_before(*node, operand);
          for (int i = 0; i < node->input_count(); ++i) {
            if (node->input(i) == operand) node->set_input(i, rounded);
          }
        }
      }
      if (!node->is(Op::Gemm) && !node->is(Op::MatMul)) round_result(*node);
    }
  }

 private:
  // The layers, and the nodes on paths from a convolution to another layer along which all can run on integers.
  std::vector<Node*> integer_nodes() const {
    std::vector<Node*> nodes;
    std::unordered_set<const Value*> rounded;
    const auto is_observed = [&](const Value* value) { return context_.statistics.of(value->name) != nullptr; };
    for (Node& node : graph_.nodes()) {
      const Values operands = choices_.integers_between ? integer_operands(node) : Values();
      const bool follows = std::ranges::any_of(operands, [&](const Value* value) { return rounded.contains(value); }) &&
                           std::ranges::all_of(operands, is_observed) && is_observed(after_clamp(node.output()));
      if (!follows && !layers_.contains(&node)) continue;
      nodes.push_back(&node);
      if (follows || node.is(Op::Conv)) rounded.insert(after_clamp(node.output()));
    }
    std::unordered_set<const Value*> wanted;
    std::vector<Node*> kept;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (!layers_.contains(*node) && !wanted.contains(after_clamp((*node)->output()))) continue;
      kept.push_back(*node);
      wanted.insert((*node)->inputs().begin(), (*node)->inputs().end());
    }
    return {kept.rbegin(), kept.rend()};
  }

  Step step_of(const Value* value, const Floats& divisors = {}) const {
    ChannelStatistics statistics = *context_.statistics.of(value->name);
    if (!divisors.empty()) statistics.divide(divisors);
    return step_for(choose_range(statistics, choices_.ranges, useful_range(value)));
  }

  Value* emit_rounding(Node& position, Value* value, Step step) {
    Emitter emitter(position);
    Value* scale = emitter.scalar(ElemType::float32, step.scale);
    Value* zero_point = emitter.scalar(ElemType::uint8, step.zero_point);
    Value* codes = emitter.emit(Op::QuantizeLinear, {value, scale, zero_point});
    Value* rounded = emitter.emit(Op::DequantizeLinear, {codes, scale, zero_point});
    steps_[rounded] = step;
    return rounded;
  }

  // Other readers of a float value keep reading it unrounded.
  Value* rounded_before(Node& position, Value* value) {
    if (steps_.contains(value)) return value;
    Value*& rounded = roundings_[value];
    if (!rounded) rounded = emit_rounding(position, value, step_of(value));
    return rounded;
  }

  void round_result(Node& node) {
    Value* result = after_clamp(node.output());
    const bool is_clamped = result != node.output();
    const Step step = keeps_scale(node) && !is_clamped ? steps_.at(node.input(0)) : step_of(result);
    // The clamp stays for now. The optimizer removes it where it can prove that quantizing saturates inside it.
    Node& last = *result->producer();
    Value* rounded = emit_rounding(last.next() ? *last.next() : graph_.return_node(), result, step);
    Node& quantize = *rounded->producer()->input(0)->producer();
    result->replace_uses_with(rounded);
    quantize.set_input(0, result);
  }

  static Value* emit_dequantized(Node& position, const Tensor& codes, const Floats& scales, int axis) {
    Emitter emitter(position);
    const Ints dims{std::ssize(scales)};
    const Tensor zeros = tensor_of(codes.type(), dims, Floats(scales.size()));
    Values operands{emitter.constant(codes), emitter.constant(tensor_of(ElemType::float32, dims, scales))};
    if (codes.type() == ElemType::int8) operands.push_back(emitter.constant(zeros));
    return emitter.emit(Op::DequantizeLinear, operands, {{"axis", axis}});
  }

  // The bias is added to the integer sums, so it has their scale. Where it would not fit, the weights are tiny beside
  // it, and get a coarser scale.
  static Tensor fit_bias(const Layer& layer, const RoundedWeight& weight, float input_scale, Floats& scales) {
    const Floats& fine = weight.scales()->scales;
    for (size_t row = 0; row < fine.size(); ++row)
      scales.push_back(std::max(fine[row], std::abs(weight.bias[row]) / input_scale * 0x1p-29F));
    if (scales == fine) return weight.codes;
    Floats factors;
    for (size_t row = 0; row < fine.size(); ++row) factors.push_back(fine[row] / scales[row]);
    return tensor_of(ElemType::int8, weight.codes.dims(), floats_of(rescaled({weight.codes, layer.shape}, factors)));
  }

  void rewrite_layer(const Layer& layer) {
    Node& node = *layer.node;
    const Floats divisors = steps_.contains(layer.input()) ? Floats() : context_.weights.smoothing(layer);
    const int spatial_axes = layer.weight().rank() - 2;
    Value* input = divisors.empty() ? rounded_before(node, layer.input())
                                    : emit_rounding(node, emit_smoothing(node, layer.input(), divisors, spatial_axes),
                                                    step_of(layer.input(), divisors));
    const Packing packing{ElemType::int8, layer.weight().dims(), layer.shape.is_transposed};
    const RoundedWeight weight = context_.weights.rounded(layer, context_.integer_grid(), packing, !divisors.empty());
    const int row_axis = layer.shape.is_transposed ? 1 : 0;
    node.set_input(0, input);
    if (node.is(Op::MatMul) || (node.input(2) && !layer.bias_node)) {
      node.set_input(1, emit_dequantized(node, weight.codes, weight.scales()->scales, row_axis));
      return correct_bias(layer, weight);
    }
    const float input_scale = steps_.at(input).scale;
    Floats scales, bias;
    const Tensor codes = fit_bias(layer, weight, input_scale, scales);
    node.set_input(1, emit_dequantized(node, codes, scales, row_axis));
    for (size_t row = 0; row < scales.size(); ++row) {
      scales[row] *= input_scale;
      bias.push_back(std::round(weight.bias[row] / scales[row]));
    }
    node.set_input(2, emit_dequantized(node, tensor_of(ElemType::int32, {layer.shape.rows}, bias), scales, 0));
  }

  Graph& graph_;
  const Choices& choices_;
  const Context& context_;
  std::unordered_map<const Node*, const Layer*> layers_;
  std::unordered_map<const Value*, Step> steps_;        // Of the results of our DequantizeLinear nodes.
  std::unordered_map<const Value*, Value*> roundings_;  // Of float values.
};

}  // namespace

void apply_static(const Layers& layers, const Choices& choices, const Context& context) {
  // Inner graphs come first, while the outer values that they read still have their own names.
  std::map<uint32_t, Layers, std::greater<>> by_graph;
  for (const Layer& layer : layers) by_graph[layer.node->graph().id()].push_back(layer);
  for (const auto& [id, together] : by_graph) StaticRewriter(together, choices, context).run();
}

}  // namespace onnxc::core::quantize
