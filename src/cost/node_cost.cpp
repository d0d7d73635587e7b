#include "cost/node_cost.h"

#include <algorithm>
#include <unordered_set>

#include "cost/macs.h"
#include "cost/sizes.h"
#include "cost/weights.h"
#include "ops/traits.h"
#include "ops/views.h"

namespace onnxc::core {
namespace {

double sum_over(const Values& values, const Facts& facts, double (*measure)(const Fact&)) {
  double sum = 0;
  for (const Value* value : values) sum += value ? measure(facts.of(value)) : 0;
  return sum;
}

bool touches_no_elements(Op op) {
  return is_reshape_like(op) || op == Op::Constant || op == Op::Identity || op == Op::Shape || op == Op::Size;
}

// These read only the elements that they return.
bool selects_elements(Op op) {
  return op == Op::Gather || op == Op::GatherElements || op == Op::GatherND || op == Op::Slice;
}

// For calls, unknown operators and unknown shapes: each weight is taken to meet each row of the result once, as in a
// dense layer.
double guessed_macs(const Node& node, const Fact& result) {
  double weights = 0;
  for (const Value* weight : weights_read_by(node)) {
    if (const Tensor tensor = weight->constant()) weights += static_cast<double>(tensor.size());
  }
  const double columns = result.rank() > 0 ? estimate(result.shape->back()) : kTypicalSize;
  return weights * estimated_elements(result) / std::max(columns, 1.0);
}

double operations_of(const Node& node, const Facts& facts) {
  const double results = sum_over(node.outputs(), facts, estimated_elements);
  const std::optional<Expr> macs = has_known_macs(node) ? macs_of(node, facts) : std::nullopt;
  if (!macs) return 2 * guessed_macs(node, facts.of(node.output())) + results;
  // A formula such as "3 - kernel" is negative at the typical size.
  if (*macs != 0) return 2 * std::max(estimate(*macs), results);
  if (selects_elements(node.op())) return results;
  // A pool visits its whole window for each result, and a reduction each element of its input.
  double window = 1;
  for (const int64_t size : op::Conv(node).kernel_shape()) window *= static_cast<double>(size);
  return std::max(results * window, node.input(0) ? estimated_elements(facts.of(node.input(0))) : 0);
}

// Leaves out weight_bytes.
NodeCost work_of(const Node& node, const Facts& facts) {
  if (touches_no_elements(node.op())) return {};
  if (!node.has_subgraphs()) {
    const double written = sum_over(node.outputs(), facts, estimated_bytes);
    return {operations_of(node, facts),
            written + (selects_elements(node.op()) ? written : sum_over(node.inputs(), facts, estimated_bytes))};
  }
  NodeCost costliest;
  for (const Graph* body : node.subgraphs()) {
    NodeCost total;
    for (const Node& inner : body->nodes()) {
      const NodeCost cost = work_of(inner, facts);
      total = {total.operations + cost.operations, total.bytes_moved + cost.bytes_moved};
    }
    if (total.operations >= costliest.operations) costliest = total;
  }
  const double trips = estimated_trips(node, facts);
  return {costliest.operations * trips, costliest.bytes_moved * trips};
}

}  // namespace

NodeCost cost_of(const Node& node, const Facts& facts) {
  NodeCost cost = work_of(node, facts);
  std::unordered_set<const Value*> counted;
  for (const Value* weight : weights_read_by(node)) {
    if (counted.insert(weight).second) cost.weight_bytes += static_cast<double>(weight_bytes(*weight));
  }
  return cost;
}

}  // namespace onnxc::core
