#include "quantize/layer.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/walk.h"
#include "ops/attributes.h"
#include "ops/views.h"
#include "support/progress.h"
#include "support/text.h"

namespace onnxc::core::quantize {
namespace {

// A smaller constant is left alone unless it is multiplied, as its scales and nodes would eat what it saves.
constexpr int64_t kSmallestStoredWeight = 1024;
// With fewer, copying the input for each tap takes longer than integer products save.
constexpr int64_t kFewestUnfoldedChannels = 128;

Tensor real_constant(const Value* value) {
  const Tensor tensor = value ? value->constant() : Tensor();
  const bool is_real = tensor && (tensor.type() == ElemType::float32 || tensor.type() == ElemType::float16);
  return is_real && tensor.size() > 0 ? tensor : Tensor();
}

bool is_bias(const Value* value, int64_t rows) {
  const Tensor bias = real_constant(value);
  return bias && bias.size() == rows && (bias.rank() == 1 || rows == 1);
}

// Fills in the kind and shape if `layer.node` multiplies its first input by this weight in a way that is understood.
void recognize_product(Layer& layer, const Ints& dims) {
  Node& node = *layer.node;
  const int64_t size = *element_count(dims);
  if (node.is(Op::Conv) || node.is(Op::ConvTranspose)) {
    const int64_t groups = op::Conv(node).group();
    if (dims.size() < 3 || groups < 1 || dims[0] % groups != 0 || (groups > 1 && !node.is(Op::Conv))) return;
    const int64_t rows = dims[node.is(Op::Conv) ? 0 : 1];
    if (node.input(2) && !is_bias(node.input(2), rows)) return;
    layer.kind = node.is(Op::Conv) ? LayerKind::convolution : LayerKind::transposed_convolution;
    layer.shape = {rows, size / rows, size / dims[0] / dims[1], groups, !node.is(Op::Conv)};
  } else if ((node.is(Op::Gemm) || node.is(Op::MatMul)) && dims.size() == 2) {
    const op::Gemm gemm(node);
    const int64_t rows = dims[gemm.trans_b() ? 0 : 1];
    if (gemm.trans_a() || gemm.alpha() != 1 || (node.input(2) && gemm.beta() != 1)) return;
    layer.kind = LayerKind::matmul;
    layer.shape = {rows, size / rows, 1, 1, !gemm.trans_b()};
  } else {
    return;
  }
  if (is_bias(node.input(2), layer.shape.rows)) layer.bias_node = &node;
  Node* next = node.is(Op::MatMul) ? node.output()->only_user() : nullptr;
  if (!next || !next->is(Op::Add) || &next->graph() != &node.graph()) return;
  const int other = next->input(0) == node.output() ? 1 : 0;
  if (!is_bias(next->input(other), layer.shape.rows) || next->input(other)->constant().rank() > 1) return;
  layer.bias_node = next;
  layer.bias_index = other;
}

// Constants of other operators may be thresholds, masks or tables of exact numbers.
bool takes_weights(const Node& node, int index) {
  switch (node.op()) {
    case Op::Conv:
    case Op::ConvTranspose:
      return index == 1;
    case Op::Gemm:
    case Op::MatMul:
    case Op::Einsum:
      return index < 2;
    case Op::LSTM:
    case Op::GRU:
    case Op::RNN:
      return index == 1 || index == 2;
    case Op::Gather:
      return index == 0;
    default:
      return false;
  }
}

std::optional<Layer> layer_at(Node& node, int index) {
  const Tensor weight = takes_weights(node, index) ? real_constant(node.input(index)) : Tensor();
  if (!weight || weight.rank() < 2) return std::nullopt;
  Layer layer{.node = &node, .weight_index = index};
  if (index == 1) recognize_product(layer, weight.dims());
  if (layer.is_linear()) {
    layer.input_name = layer.input()->name;
    return layer;
  }
  if (weight.size() < kSmallestStoredWeight) return std::nullopt;
  const int64_t rows =
      node.is(Op::Conv) || node.is(Op::ConvTranspose) ? weight.dims()[0] : weight.size() / weight.dims().back();
  layer.shape = {rows, weight.size() / rows};
  if (node.is(Op::Gather) && weight.rank() == 2 && normalize_axis(int_attribute(node, "axis"), 2) == 0)
    layer.kind = LayerKind::embedding;
  return layer;
}

// The nodes whose numbers, not just whose shapes, flow into the size of a tensor.
std::unordered_set<const Node*> nodes_deciding_sizes(const Graph& graph) {
  Values pending;
  for_each_node(graph, [&](Node& node) {
    if (node.is(Op::Range) || node.is(Op::ConstantOfShape))
      pending.insert(pending.end(), node.inputs().begin(), node.inputs().end());
    if (node.is(Op::Reshape) || node.is(Op::Expand) || node.is(Op::Tile)) pending.push_back(node.input(1));
  });
  std::unordered_set<const Node*> found;
  while (!pending.empty()) {
    const Node* node = pending.back() ? pending.back()->producer() : nullptr;
    pending.pop_back();
    // What a detector selects changes in number too, but gradually, and the measure of agreement sees that.
    const bool selects = node && (node->is(Op::NonMaxSuppression) || node->is(Op::NonZero) || node->is(Op::TopK));
    if (!node || selects || node->is(Op::Shape) || node->is(Op::Size) || !found.insert(node).second) continue;
    pending.insert(pending.end(), node->inputs().begin(), node->inputs().end());
  }
  return found;
}

}  // namespace

Floats Layer::bias() const {
  return bias_node ? floats_of(bias_node->input(bias_index)->constant()) : Floats(shape.rows);
}

bool Layer::is_pointwise() const {
  if (kind != LayerKind::convolution || shape.taps != 1 || shape.groups != 1) return false;
  const size_t rank = weight().rank() - 2;
  return op::Conv(*node).strides(rank) == Ints(rank, 1) && op::Conv(*node).pads(rank) == Ints(2 * rank, 0);
}

std::optional<int> Layer::sliding_axis() const {
  if (kind != LayerKind::convolution || shape.taps == 1 || shape.groups != 1) return std::nullopt;
  const Ints dims = weight().dims();
  const size_t rank = dims.size() - 2;
  const auto long_side = std::find(dims.begin() + 2, dims.end(), shape.taps);
  const op::Conv conv(*node);
  const bool is_plain = conv.strides(rank) == Ints(rank, 1) && !conv.pads_to_same_size();
  if (long_side == dims.end() || !is_plain || shape.input_channels() < kFewestUnfoldedChannels) return std::nullopt;
  return static_cast<int>(long_side - dims.begin()) - 2;
}

Layers find_layers(const Model& model) {
  const std::unordered_set<const Node*> deciding = nodes_deciding_sizes(model.graph());
  Layers layers;
  std::set<std::string> names;
  for_each_node(model.graph(), [&](Node& node) {
    for (int index = 0; index < node.input_count(); ++index) {
      std::optional<Layer> layer = layer_at(node, index);
      if (!layer) continue;
      const std::string& name = node.name.empty() && node.output() ? node.output()->name : node.name;
      layer->name = name;
      for (int i = 2; !names.insert(layer->name).second; ++i) layer->name = cat(name, '#', i);
      layer->is_shared = node.input(index)->use_count() > 1;
      layer->decides_size = deciding.contains(&node);
      layer->largest_weight = largest_magnitude(layer->matrix());
      layers.push_back(std::move(*layer));
      checkpoint();
    }
  });
  return layers;
}

}  // namespace onnxc::core::quantize
