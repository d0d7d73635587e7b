// Finds the quantized units from their operators.
#include "cut/quantized_units.h"

#include <algorithm>
#include <cmath>

#include "ir/clone.h"
#include "ir/legalize.h"
#include "ops/views.h"

namespace onnxc::core {
namespace {

// The values from `result` to the QuantizeLinear that ends its unit, past activations that its range absorbs. Empty if
// there is none.
Values path_to_quantization(Value* result) {
  Values path;
  for (Value* value = result; value && value->only_user(); value = value->only_user()->output()) {
    path.push_back(value);
    const Node& reader = *value->only_user();
    if (&reader.graph() != &value->graph()) break;
    if (reader.is(Op::QuantizeLinear)) return path;
    if (!reader.is(Op::Relu) && !reader.is(Op::Clip)) break;
  }
  return {};
}

bool is_dequantized(const Value* value) { return value && value->producer_if(Op::DequantizeLinear); }

bool quantizes_to_int8(const Node& node, BoundaryTypes& types) {
  return node.is(Op::QuantizeLinear) && types.fact(node.output()).elem == ElemType::int8 &&
         types.fact(node.input(0)).elem == ElemType::float32 && types.fact(node.input(1)).elem == ElemType::float32 &&
         std::isnormal(static_cast<float>(constant_scalar(node.input(1)).value_or(0))) &&
         constant_scalar(node.input(2));
}

}  // namespace

void pair_signed_quantizers(Units& units, const std::vector<int>& part_of, BoundaryTypes& types) {
  std::vector<std::pair<Node*, int>> added;
  for (int u = 0; u < units.size(); ++u) {
    for (Node* quantizer : units.list[u].nodes) {
      if (!quantizes_to_int8(*quantizer, types)) continue;
      Graph& graph = quantizer->graph();
      Value* restored = nullptr;
      for (const Use& use : quantizer->output()->uses()) {
        Node& reader = use.user();
        const int other = reader.is(Op::DequantizeLinear) && use.index() == 0 && reader.id() < units.by_node_id.size()
                              ? units.by_node_id[reader.id()]
                              : -1;
        if (other < 0 || part_of[other] == part_of[u]) continue;
        if (!restored) {
          const Values operands{quantizer->output(), quantizer->input(1), quantizer->input(2)};
          restored = graph.insert_before(*quantizer->next(), Op::DequantizeLinear, operands).output();
          restored->name = quantizer->output()->name + "_dequantized";
          added.emplace_back(restored->producer(), u);
        }
        Node& again = Cloner().clone_before(reader, *quantizer);
        again.set_input(0, restored);
        again.output()->name += "_again";
        reader.set_input(0, again.output());
        added.emplace_back(&again, other);
      }
    }
  }
  if (added.empty()) return;
  Model& model = added.front().first->model();
  legalize(model);
  units.by_node_id.resize(model.node_id_limit(), -1);
  for (const auto& [node, u] : added) {
    units.list[u].nodes.push_back(node);
    units.by_node_id[node->id()] = u;
    types.note_new_node(*node);
  }
}

std::unordered_set<const Value*> separate_quantized_units(Graph& graph) {
  std::unordered_set<const Value*> inside;
  bool has_copies = false;
  for (Node& node : graph.nodes()) {
    if (std::none_of(node.inputs().begin(), node.inputs().end(), is_dequantized)) continue;
    // A unit may also end in float, as a product with quantized weights does.
    for (int i = 0; i < node.input_count(); ++i) {
      if (!is_dequantized(node.input(i))) continue;
      if (node.input(i)->use_count() > 1) {
        node.set_input(i, Cloner().clone_before(node, *node.input(i)->producer()).output());
        node.input(i)->name += "_copy";
        has_copies = true;
      }
      inside.insert(node.input(i));
    }
    for (Value* result : node.outputs()) {
      const Values path = node.is(Op::QuantizeLinear) ? Values() : path_to_quantization(result);
      inside.insert(path.begin(), path.end());
    }
  }
  if (has_copies) legalize(graph.model());
  return inside;
}

}  // namespace onnxc::core
