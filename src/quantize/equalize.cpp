#include "quantize/equalize.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "ops/attributes.h"
#include "ops/views.h"
#include "quantize/kernels/balance.h"
#include "support/progress.h"

namespace onnxc::core::quantize {
namespace {

// Values whose channels must all be scaled alike, and the nodes at their border that can take the factors.
struct ChannelGroup {
  Values values;
  std::vector<Layer*> writers, readers;
  std::vector<Node*> normalizations;
  bool is_closed = true;  // Nothing else writes or reads the values.
};

class Equalizer {
 public:
  Equalizer(Layers& layers, Statistics& statistics, const Facts& facts) : statistics_(statistics), facts_(facts) {
    for (Layer& layer : layers) {
      if (!layer.is_linear() || layer.is_shared || !std::isfinite(layer.largest_weight)) continue;
      by_node_[layer.node] = &layer;
      if (layer.bias_node || !layer.node->input(2)) by_output_[layer.output()] = &layer;
    }
  }

  void equalize_input_of(const Layer& layer) {
    if (!statistics_.of_input(layer) || group_of_.contains(layer.input())) return;
    first_ = &layer;
    const ChannelGroup group = gather();
    if (!group.is_closed) return;
    std::vector<Reader> readers;
    for (const Layer* reader : group.readers) readers.push_back({reader->matrix(), statistics_.of_input(*reader)});
    const Balance balance = balance_channels(readers);
    if (balance.error < 1) divide(group, balance.divisors);
  }

 private:
  static bool is_gate(const Value* value) {
    return value->producer_if(Op::Sigmoid) || value->producer_if(Op::HardSigmoid) || constant_scalar(value);
  }

  // The operands whose channels `node` scales its result's with; none if there is no such rule.
  Values scaled_operands(const Node& node) const {
    switch (node.op()) {
      case Op::Relu:
      case Op::LeakyRelu:
        return {node.input(0)};
      case Op::Add:
      case Op::Sub:
        return node.inputs();
      case Op::Div:
        return constant_scalar(node.input(1)) ? Values{node.input(0)} : Values();
      case Op::Mul:
        if (is_gate(node.input(1))) return {node.input(0)};
        return is_gate(node.input(0)) ? Values{node.input(1)} : Values();
      default:
        return first_->channel_axis() == 1 && is_spatial(node) ? Values{node.input(0)} : Values();
    }
  }

  // Whether it combines the positions within each channel. That the channels stay is checked for every value.
  bool is_spatial(const Node& node) const {
    if (node.is(Op::Resize))
      return op::Resize(node).mode() == "nearest" && op::Resize(node).coordinate_mode() != "tf_crop_and_resize";
    if (node.is(Op::ReduceMean)) return op::Reduce(node).keep_dims();
    return node.is(Op::MaxPool) || node.is(Op::AveragePool) || node.is(Op::GlobalAveragePool) ||
           node.is(Op::GlobalMaxPool);
  }

  bool has_channels(const Value* value) const {
    const Fact& fact = facts_.of(value);
    if (fact.rank() != facts_.of(first_->input()).rank() || fact.rank() < 2 || value->graph().owner()) return false;
    const Expr& channels = first_->channel_axis() == 1 ? (*fact.shape)[1] : fact.shape->back();
    const ChannelStatistics* seen = statistics_.of(value->name);
    return constants_of({channels}) == Ints{first_->shape.input_channels()} &&
           (!seen || seen->axis == first_->channel_axis());
  }

  bool is_scalable_normalization(const Node& node) const {
    if (!node.is(Op::LayerNormalization) || first_->channel_axis() != -1) return false;
    return std::all_of(node.inputs().begin() + 1, node.inputs().end(), [&](const Value* operand) {
      return !operand || (operand->is_constant() && operand->constant().dims() == Ints{first_->shape.input_channels()});
    });
  }

  void include(ChannelGroup& group, Value* value) {
    const auto [entry, is_new] = group_of_.emplace(value, first_);
    if (is_new) group.values.push_back(value);
    if (entry->second != first_ || !has_channels(value)) group.is_closed = false;
  }

  void follow_writer(ChannelGroup& group, const Value* value) {
    Node* writer = value->output_index() == 0 ? value->producer() : nullptr;
    const Values operands = writer ? scaled_operands(*writer) : Values();
    if (const auto layer = by_output_.find(value); layer != by_output_.end()) {
      group.writers.push_back(layer->second);
      if (layer->second->channel_axis() != first_->channel_axis()) group.is_closed = false;
    } else if (writer && is_scalable_normalization(*writer)) {
      group.normalizations.push_back(writer);
    } else if (operands.empty()) {
      group.is_closed = false;
    } else {
      for (Value* operand : operands) include(group, operand);
    }
  }

  void follow_readers(ChannelGroup& group, const Value* value) {
    for (const Use& use : value->uses()) {
      const Node& reader = use.user();
      const Values operands = scaled_operands(reader);
      const auto layer = by_node_.find(&reader);
      if (layer != by_node_.end() && use.index() == 0 && statistics_.of_input(*layer->second)) {
        group.readers.push_back(layer->second);
      } else if (std::ranges::count(operands, value) == std::ranges::count(reader.inputs(), value)) {
        include(group, reader.output());
      } else if (!reader.is(Op::Shape)) {
        group.is_closed = false;
      }
    }
  }

  ChannelGroup gather() {
    ChannelGroup group;
    include(group, first_->input());
    for (size_t i = 0; i < group.values.size() && group.is_closed; ++i) {
      follow_writer(group, group.values[i]);
      follow_readers(group, group.values[i]);
    }
    return group;
  }

  static void replace_constant(Node& node, int index, Tensor tensor) {
    node.set_input(index, node.graph().add_initializer(node.input(index)->name, std::move(tensor)));
  }

  static void divide_constant(Node& node, int index, const Floats& divisors) {
    const Tensor tensor = node.input(index)->constant();
    Floats values = floats_of(tensor);
    for (size_t i = 0; i < values.size(); ++i) values[i] /= divisors[i];
    replace_constant(node, index, tensor_of(tensor.type(), tensor.dims(), values));
  }

  static void rescale(Layer& layer, const Floats& channel_factors, const Floats& row_factors) {
    replace_constant(*layer.node, 1, rescaled({layer.weight(), layer.shape, channel_factors}, row_factors));
    layer.largest_weight = largest_magnitude(layer.matrix());
  }

  void divide(const ChannelGroup& group, const Floats& divisors) {
    Floats inverses;
    for (const float divisor : divisors) inverses.push_back(1 / divisor);
    for (Layer* reader : group.readers) rescale(*reader, divisors, {});
    for (Layer* writer : group.writers) {
      rescale(*writer, {}, inverses);
      if (writer->bias_node) divide_constant(*writer->bias_node, writer->bias_index, divisors);
    }
    for (Node* node : group.normalizations) {
      divide_constant(*node, 1, divisors);
      if (node->input(2)) divide_constant(*node, 2, divisors);
    }
    for (const Value* value : group.values) {
      if (ChannelStatistics* seen = statistics_.of(value->name)) seen->divide(divisors);
    }
  }

  Statistics& statistics_;
  const Facts& facts_;
  std::unordered_map<const Node*, Layer*> by_node_;
  std::unordered_map<const Value*, Layer*> by_output_;
  std::unordered_map<const Value*, const Layer*> group_of_;
  const Layer* first_ = nullptr;  // The reader from which the present group was found.
};

}  // namespace

void equalize(Layers& layers, Statistics& statistics, const Facts& facts) {
  Equalizer equalizer(layers, statistics, facts);
  for (const Layer& layer : layers) {
    equalizer.equalize_input_of(layer);
    checkpoint();
  }
}

}  // namespace onnxc::core::quantize
