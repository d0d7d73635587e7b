// Computes ahead of time what does not depend on the inputs.
#include <algorithm>
#include <cmath>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// The bytes that leave the file with `node`: its operands that nothing else reads.
int64_t bytes_freed_by(const Node& node, const std::vector<Tensor>& operands) {
  std::unordered_map<const Value*, int> reads;
  int64_t freed = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Value* input = node.input(i);
    if (input && ++reads[input] == input->use_count()) freed += operands[i].byte_size();
  }
  return freed;
}

bool is_quantized(ElemType type) { return type != ElemType::boolean && bit_width(type) > 0 && bit_width(type) <= 8; }

// A lone number cast to float is a zero point or the like, not a weight.
bool dequantizes(const Rewriter& rw, const Node& node, const std::vector<Tensor>& operands) {
  if (node.is(Op::DequantizeLinear) || node.is(Op::DequantizePacked)) return true;
  const bool is_cast = node.is(Op::Cast) || node.is(Op::CastLike);
  if (!is_cast || operands[0].size() <= kMaxTrackedElements) return false;
  const int width = bit_width(rw.type(node.output()));
  const bool is_half_weight = operands[0].type() == ElemType::float16 && operands[0].rank() >= 2;
  return (is_quantized(operands[0].type()) && width > 8) || (is_half_weight && width > 16);
}

bool holds_negative_zero(const Tensor& tensor) {
  return tensor && std::ranges::any_of(tensor.to_doubles(), [](double x) { return x == 0 && std::signbit(x); });
}

// op(constants) -> its result
// Sound: the operator is deterministic, and a default that a caller can override is not a constant.
bool fold_constants(Rewriter& rw, Node& node) {
  const auto is_variable = [](const Value* input) { return input && !input->is_constant(); };
  if (std::any_of(node.inputs().begin(), node.inputs().end(), is_variable) || !is_deterministic(node)) return false;
  std::vector<Tensor> operands;
  for (const Value* input : node.inputs()) operands.push_back(input ? input->constant() : Tensor());
  if (dequantizes(rw, node, operands)) return rw.decline("it would undo quantization");
  if (!rw.may_round() && !operands.empty() && !evaluates_exactly(node.op(), operands[0].type())) {
    return rw.decline("a runtime may round this operator differently");
  }
  if (!rw.may_round() && !operands.empty() && picks_a_zero(node.op(), operands[0].type()) &&
      std::ranges::any_of(operands, holds_negative_zero)) {
    return rw.decline("a runtime may pick the other zero");
  }
  const auto results = evaluate(node, operands, bytes_freed_by(node, operands) + rw.growth_limit());
  if (!results) return rw.decline("the result would be much larger than the operands, or is not defined");
  for (int i = 0; i < node.output_count(); ++i) {
    if (node.output(i) && !node.output(i)->is_unused()) rw.replace(node.output(i), rw.constant((*results)[i]));
  }
  return true;
}

// a value whose every element is proved, such as the static part of a shape, or which has none -> a constant
// Sound: facts hold on every run that succeeds. They do not tell 0.0 from -0.0, so float zeros are left.
bool fold_known_values(Rewriter& rw, Node& node) {
  if (node.is(Op::DequantizeLinear)) return false;  // Quantization is never undone.
  // Saving copies an output that is repeated or is an input. Folding that copy would change the model in a second run.
  if (node.is(Op::Identity) && (node.input(0)->producer() || !node.input(0)->graph().owner())) return false;
  bool changed = false;
  for (Value* output : node.outputs()) {
    if (!output || output->is_unused()) continue;
    const Fact& fact = rw.fact(output);
    if (!fact.is_tensor() || !fact.shape ||
        !(is_integer(fact.elem) || is_computable_float(fact.elem) || fact.elem == ElemType::boolean))
      continue;
    const bool is_empty = std::find(fact.shape->begin(), fact.shape->end(), Expr(0)) != fact.shape->end();
    const std::optional<Ints> elements = is_empty ? Ints() : fact.constant_elements();
    const std::optional<Ints> dims = elements ? fact.constant_shape() : std::nullopt;
    if (!dims || (is_float(fact.elem) && std::count(elements->begin(), elements->end(), 0) > 0)) continue;
    changed = rw.replace(output, rw.constant(Tensor::from_ints(fact.elem, *dims, *elements)));
  }
  return changed;
}

}  // namespace

Rules rules_for_folding() {
  return {
      {"fold-constants", "Computes operators whose operands are all constant", Exactness::bitwise, has_kernel,
       fold_constants},
      {"fold-known-values", "Replaces values that shape inference proves, such as static dimensions",
       Exactness::bitwise, any_operator, fold_known_values},
  };
}

}  // namespace onnxc::core
