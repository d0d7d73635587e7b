#include "quantize/regions.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/clone.h"
#include "ir/walk.h"
#include "ops/traits.h"
#include "support/disjoint_sets.h"

namespace onnxc::core::quantize {
namespace {

// How many nodes a window reaches from its layers.
constexpr int kWindowReach = 4;

using NodeCopies = std::unordered_map<const Node*, Node*>;

Layers copied_layers(const Layers& layers, const NodeCopies& copies) {
  Layers result;
  for (Layer layer : layers) {
    if (!copies.contains(layer.node)) continue;
    layer.node = copies.at(layer.node);
    if (layer.bias_node) layer.bias_node = copies.at(layer.bias_node);
    result.push_back(std::move(layer));
  }
  return result;
}

// The nodes of the main graph within reach of `chosen`, in order.
std::vector<Node*> window_nodes(Graph& graph, const Layers& layers, const Layers& chosen) {
  std::unordered_map<const Node*, const Layer*> layer_of;
  for (const Layer& layer : layers) {
    layer_of[layer.node] = &layer;
    if (layer.bias_node) layer_of[layer.bias_node] = &layer;
  }
  std::set<Node*> found;
  const auto take = [&](Node* node) {
    const auto layer = layer_of.find(node);
    found.insert(node);
    if (layer == layer_of.end()) return !node->has_subgraphs();
    found.insert({layer->second->node, layer->second->output()->producer()});
    return false;
  };
  const std::function<void(const Node&, int)> climb = [&](const Node& node, int reach) {
    for (const Value* input : node.inputs()) {
      Node* producer = input ? input->producer() : nullptr;
      if (producer && !producer->has_subgraphs() && take(producer) && reach > 1) climb(*producer, reach - 1);
    }
  };
  const std::function<void(const Node&, int)> descend = [&](const Node& node, int reach) {
    if (!node.output()) return;
    for (const Use& use : node.output()->uses()) {
      Node& reader = use.user();
      if (reader.is(Op::Return) || reader.has_subgraphs() || &reader.graph() != &graph) continue;
      if (take(&reader) && reach > 1) descend(reader, reach - 1);
    }
  };
  for (const Layer& layer : chosen) {
    take(layer.node->anchor_in(graph));
    if (layer.node->graph().owner()) continue;
    climb(*layer.node, kWindowReach);
    descend(*layer.output()->producer(), kWindowReach);
  }
  std::vector<Node*> nodes(found.begin(), found.end());
  std::ranges::sort(nodes, [](const Node* a, const Node* b) { return a->comes_before(*b); });
  return nodes;
}

}  // namespace

std::vector<int> number_regions(const Layers& layers) {
  DisjointSets sets(layers.size());
  std::unordered_map<const Value*, int> by_weight, unpaired_by_result;
  for (int i = 0; i < std::ssize(layers); ++i) {
    const Layer& layer = layers[i];
    sets.join(i, by_weight.try_emplace(layer.node->input(layer.weight_index), i).first->second);
    if (layer.kind != LayerKind::matmul && !layer.is_pointwise()) continue;
    if (const auto before = unpaired_by_result.find(layer.input()); before != unpaired_by_result.end()) {
      sets.join(i, before->second);
    } else if (const Node* next = layer.output()->only_user(); next && is_unary_elementwise(next->op())) {
      if (next->output()->use_count() == 1) unpaired_by_result[next->output()] = i;
    }
  }
  std::vector<int> numbers(layers.size());
  for (int i = 0; i < std::ssize(layers); ++i) numbers[i] = sets.find(i);
  return numbers;
}

Copy copy_whole(const Model& model, const Layers& layers) {
  auto copy = std::make_unique<Model>();
  copy_model_fields(*copy, model);
  for (const Function* function : model.functions()) clone_function(*copy, *function);
  NodeCopies copies;
  Cloner cloner;
  cloner.on_cloned = [&](Node& clone, const Node& original) { copies[&original] = &clone; };
  cloner.clone_into(copy->graph(), model.graph());
  return {std::move(copy), copied_layers(layers, copies)};
}

std::optional<Copy> copy_window(const Model& model, const Layers& layers, const Layers& chosen, const Facts& facts) {
  auto copy = std::make_unique<Model>();
  copy->ir_version = std::max<int64_t>(model.ir_version, 4);
  copy->imports = model.imports;
  Graph& graph = copy->graph();
  graph.name = "window";
  bool is_typed = true;
  NodeCopies copies;
  Cloner cloner;
  cloner.on_cloned = [&](Node& clone, const Node& original) { copies[&original] = &clone; };
  cloner.on_unmapped = [&](Value* original) {
    if (original->is_constant()) return graph.add_initializer(original->name, original->constant());
    const Fact& fact = facts.of(original);
    is_typed = is_typed && fact.is_tensor() && fact.elem != ElemType::undefined;
    return graph.add_input(original->name, declare(to_type(fact)));
  };
  const std::vector<Node*> nodes = window_nodes(model.graph(), layers, chosen);
  for (const Node* node : nodes) cloner.clone_before(graph.return_node(), *node);
  for (const Node* node : nodes) {
    for (Value* output : node->outputs()) {
      Value* result = output ? cloner.mapped(output) : nullptr;
      if (!result || result->use_count() == output->use_count()) continue;
      is_typed = is_typed && facts.of(output).kind != TypeKind::unknown;
      graph.add_output(result, {output->name, declare(to_type(facts.of(output)))});
    }
  }
  if (!is_typed) return std::nullopt;
  return Copy{std::move(copy), copied_layers(layers, copies)};
}

}  // namespace onnxc::core::quantize
