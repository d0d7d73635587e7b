#include "rewrite/row_regions.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "ops/traits.h"
#include "rewrite/rewriter.h"
#include "support/disjoint_sets.h"

namespace onnxc::core {
namespace {

bool has_rows(const Fact& fact) {
  return fact.is_tensor() && fact.rank().value_or(0) >= 2 && fact.shape->back().constant().value_or(0) > 0 &&
         !fact.elements;
}

bool is_shared_row(const Value& operand, const Facts& facts) {
  const std::optional<Shape>& shape = facts.of(&operand).shape;
  if (!shape || shape->size() <= 1) return shape.has_value();
  return operand.constant() && std::all_of(shape->begin(), shape->end() - 1, [](Expr dim) { return dim == 1; });
}

bool is_fused_activation(const Node& node) {
  const std::string_view name = node.op_type();
  return node.domain() == "com.microsoft" &&
         (name == "Gelu" || name == "BiasGelu" || name == "FastGelu" || name == "QuickGelu");
}

bool feeds_only_elementwise(const Node& split) {
  for (const Value* part : split.outputs()) {
    for (const Use& use : part->uses()) {
      if (!is_unary_elementwise(use.user().op()) && !is_broadcasting(use.user().op())) return false;
    }
  }
  return true;
}

// For operators whose first operand holds the rows.
bool works_on_last_axis(const Node& node, const Facts& facts) {
  const Shape& shape = *facts.of(node.input(0)).shape;
  const int rank = static_cast<int>(shape.size());
  const auto axis_is_last = [&] { return normalize_axis(int_attribute(node, "axis"), rank) == rank - 1; };
  if (is_reshape_like(node.op())) return shape.back() == facts.of(node.output()).shape->back();
  if (is_reduction(node.op()))
    return op::Reduce(node).keep_dims() && op::Reduce(node).reduced_axes(rank) == Ints{rank - 1};
  switch (node.op()) {
    case Op::MatMul:
      return facts.of(node.input(1)).rank() == 2;
    case Op::Gemm:
      return !op::Gemm(node).trans_a() && (!node.input(2) || facts.of(node.input(2)).rank().value_or(2) <= 1);
    case Op::LayerNormalization:
    case Op::RMSNormalization:
      return axis_is_last() && std::all_of(node.inputs().begin() + 1, node.inputs().end(), [&](const Value* input) {
               return !input || facts.of(input).rank().value_or(2) <= 1;
             });
    case Op::Softmax:
    case Op::LogSoftmax:
      return axis_is_last();
    case Op::Split:
      return axis_is_last() && feeds_only_elementwise(node);
    default:
      return is_unary_elementwise(node.op()) || node.is(Op::Clip);
  }
}

// Empty if the node does not work row by row.
std::vector<int> row_inputs_of(const Node& node, const Facts& facts) {
  const auto holds_rows = [&](const Value* value) { return value && has_rows(facts.of(value)); };
  if (node.output_count() == 0 || !std::all_of(node.outputs().begin(), node.outputs().end(), holds_rows)) return {};
  if (is_fused_activation(node)) return holds_rows(node.input(0)) ? std::vector{0} : std::vector<int>();
  if (!Rewriter::is_well_formed(node) && !node.is(Op::LayerNormalization)) return {};
  if (!is_broadcasting(node.op())) {
    return holds_rows(node.input(0)) && works_on_last_axis(node, facts) ? std::vector{0} : std::vector<int>();
  }
  const Shape& result = *facts.of(node.output()).shape;
  std::vector<int> rows;
  for (int i = 0; i < node.input_count(); ++i) {
    const Value* input = node.input(i);
    if (is_shared_row(*input, facts)) continue;
    const auto& shape = facts.of(input).shape;
    if (!holds_rows(input) || !std::equal(shape->begin(), shape->end() - 1, result.begin(), result.end() - 1))
      return {};
    rows.push_back(i);
  }
  return rows;
}

}  // namespace

std::vector<RowRegion> find_row_regions(const Graph& graph, const Facts& facts) {
  std::vector<RowNode> members;
  DisjointSets sets(graph.node_count());
  std::unordered_map<const Value*, int> first_to_touch;
  first_to_touch.reserve(graph.node_count());
  for (Node& node : graph.nodes()) {
    std::vector<int> inputs = row_inputs_of(node, facts);
    // Joining tensors before they enter saves a Reshape for each.
    const auto is_outside = [&](int i) { return !first_to_touch.contains(node.input(i)); };
    const bool joins_entries = inputs.size() > 1 && node.input(inputs[0]) != node.input(inputs[1]) &&
                               std::all_of(inputs.begin(), inputs.end(), is_outside);
    if (inputs.empty() || joins_entries) continue;
    const int member = static_cast<int>(members.size());
    for (const int i : inputs) sets.join(member, first_to_touch.emplace(node.input(i), member).first->second);
    for (const Value* output : node.outputs()) first_to_touch.emplace(output, member);
    members.push_back({&node, std::move(inputs)});
  }
  std::vector<RowRegion> regions(members.size());
  for (int i = 0; i < std::ssize(members); ++i) regions[sets.find(i)].push_back(std::move(members[i]));
  std::erase_if(regions, [](const RowRegion& region) { return region.size() < 2; });
  return regions;
}

}  // namespace onnxc::core
