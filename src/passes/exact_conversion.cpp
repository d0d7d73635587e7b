#include "passes/exact_conversion.h"

#include "eval/evaluate.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "passes/expand/expansions.h"
#include "rewrite/rewriter.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Stands for all nodes that compute in float16, whose last bits depend on their neighbours.
constexpr Op kAnyInHalf = Op::Return;

}  // namespace

ApproximatedOperators::ApproximatedOperators(Model& model, const Target& target)
    : model_(model), target_(target), first_opset_(model.graph().opset()), before_(find_uses()) {}

std::map<Op, ApproximatedOperators::Uses> ApproximatedOperators::find_uses() const {
  std::map<Op, Uses> found;
  Uses& half = found[kAnyInHalf];
  Facts facts(model_);
  facts.infer_model();
  for (const Graph* root : model_.roots()) {
    for_each_node(*root, [&](const Node& node) {
      if (computes_in_half(node, facts) && half.count++ == 0) half.first = diagnose(node, std::string(node.op_type()));
      const Expansion* expansion = find_expansion(node.op());
      // A pool counts for as long as it stays on its side of the opset that gave it dilations.
      const int dilated = node.is(Op::AveragePool) ? 19 : node.is(Op::LpPool) ? 18 : 0;
      const bool keeps_pool_kernel =
          dilated > 0 && (node.opset() < dilated) == (first_opset_ < dilated) && target_.avoids("exact-pool-versions");
      if (!keeps_pool_kernel && (!expansion || expansion->kind == ExpansionKind::renaming)) return;
      if (evaluates_exactly(node.op(), ElemType::float32)) return;
      if (target_.primary().support(node.op(), node.opset(), ElemType::float32) == Support::expanded) return;
      Uses& uses = found[node.op()];
      if (uses.count++ == 0) uses.first = diagnose(node, std::string(node.op_type()));
    });
  }
  return found;
}

void ApproximatedOperators::require_same_kernels() const {
  std::map<Op, Uses> after = find_uses();
  for (const auto& [op, uses] : before_) {
    if (op == kAnyInHalf ? after[op].count == uses.count || uses.count == 0 : after[op].count >= uses.count) continue;
    Diagnostic refusal = uses.first;
    refusal.message += cat(" has no form in opset ", model_.graph().opset(),
                           " that gives the same bits; leave out --exact or --opset");
    throw Error(std::move(refusal));
  }
}

}  // namespace onnxc::core
