#include "passes/exact_conversion.h"

#include "eval/evaluate.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/expand/expansions.h"
#include "rewrite/rewriter.h"
#include "support/text.h"

namespace onnxc::core {

ApproximatedOperators::ApproximatedOperators(Model& model, const Target& target)
    : model_(model), target_(target), first_opset_(model.graph().opset()), before_(take_census()) {}

ApproximatedOperators::Census ApproximatedOperators::take_census() const {
  Census found;
  const auto count = [](Uses& uses, const Node& node) {
    if (uses.count++ == 0) uses.first = diagnose(node, std::string(node.op_type()));
  };
  Facts facts(model_);
  facts.infer_model();
  for (const Graph* root : model_.roots()) {
    for_each_node(*root, [&](const Node& node) {
      if (computes_in_half(node, facts)) count(found.in_half, node);
      const Expansion* expansion = find_expansion(node.op());
      // A pool counts for as long as it stays on its side of the opset that gave it dilations.
      const int dilated = node.is(Op::AveragePool) ? 19 : node.is(Op::LpPool) ? 18 : 0;
      const bool keeps_pool_kernel =
          dilated > 0 && (node.opset() < dilated) == (first_opset_ < dilated) && target_.avoids("exact-pool-versions");
      if (!keeps_pool_kernel && (!expansion || expansion->kind == ExpansionKind::renaming)) return;
      if (evaluates_exactly(node.op(), ElemType::float32)) return;
      if (target_.primary().support(node.op(), node.opset(), ElemType::float32) == Support::expanded) return;
      count(found.by_operator[node.op()], node);
    });
  }
  return found;
}

void ApproximatedOperators::require_same_kernels() const {
  const auto refuse = [&](Diagnostic refusal) {
    refusal.message += cat(" has no form in opset ", model_.graph().opset(),
                           " that gives the same bits; leave out --exact or --opset");
    throw Error(std::move(refusal));
  };
  if (before_.in_half.count > 0 && model_.graph().opset() != first_opset_) refuse(before_.in_half.first);
  Census after = take_census();
  for (const auto& [op, uses] : before_.by_operator) {
    if (after.by_operator[op].count < uses.count) refuse(uses.first);
  }
}

}  // namespace onnxc::core
