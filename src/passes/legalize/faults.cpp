#include "passes/legalize/faults.h"

#include "ir/walk.h"
#include "ops/traits.h"

namespace onnxc::core {

const std::vector<Fault>& all_faults() {
  static const std::vector<Fault> kFaults = [] {
    std::vector<Fault> all;
    for (const std::vector<Fault>& table : {layer_faults(), quantization_faults(), size_faults(), loop_faults()})
      all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return kFaults;
}

std::vector<FaultSite> find_faults(const Model& model, const Facts& facts, const Target& target) {
  std::vector<std::vector<const Fault*>> by_root(kOpCount);
  for (const Fault& fault : all_faults()) {
    if (!target.has_fault(fault.name)) continue;
    for (const Op op : fault.roots) by_root[static_cast<size_t>(op)].push_back(&fault);
  }
  const FactOf fact = [&](const Value* value) -> const Fact& { return facts.of(value); };
  std::vector<FaultSite> sites;
  for (const Graph* root : model.roots()) {
    if (root->opset() < kOldestOpset || !has_required_operands(*root)) continue;
    for_each_node(*root, [&](Node& node) {
      for (const Fault* fault : by_root[static_cast<size_t>(node.op())]) {
        if (!node.has_attribute_references() && fault->matches(node, fact)) sites.push_back({fault, &node});
      }
    });
  }
  return sites;
}

bool has_required_operands(const Graph& root) {
  bool result = true;
  for_each_node(root, [&](const Node& node) {
    if (node.is(Op::Other)) return;
    const Schema* known = schema_of(node);
    const Schema& schema = known ? *known : schema_versions(node.op()).front();
    for (int i = 0; i < std::max(schema.min_inputs, node.input_count()); ++i)
      result &= node.input(i) || (schema.input(i) && schema.input(i)->arity == Arity::optional);
    result &= node.output() || schema.max_outputs > 1;
  });
  return result;
}

bool is_pointwise(const Node& node) {
  return is_unary_elementwise(node.op()) || is_broadcasting(node.op()) || node.is(Op::Clip) || node.is(Op::PRelu);
}

}  // namespace onnxc::core
