// A scalar factor, carried back through data movement and products to weights that can hold it.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"
#include "rewrite/selection.h"

namespace onnxc::core {
namespace {

constexpr int kMaxScaleSteps = 10;

// Factors along one axis, counted from the front; a single factor has no axis.
struct Factors {
  PerChannel numbers;
  int axis = 0;
  bool is_scalar() const { return numbers.size() == 1; }
};

// The same factors on the input of a reshape that splits the last axis.
std::optional<Factors> before_reshape(const Rewriter& rw, const Node& reshape, const Factors& factors) {
  if (factors.is_scalar()) return factors;
  const Shape& to = *rw.shape(reshape.output());
  const std::optional<int64_t> width = constant_dim(rw, reshape.input(0), -1);
  const std::optional<int64_t> run = product({to.begin() + factors.axis + 1, to.end()}).constant();
  if (!width || !run || *run == 0 || *width > (1 << 20) || *width % (*run * std::ssize(factors.numbers)) != 0)
    return std::nullopt;
  Factors before{PerChannel(*width), *rw.rank(reshape.input(0)) - 1};
  for (int64_t i = 0; i < *width; ++i) before.numbers[i] = factors.numbers[i / *run % factors.numbers.size()];
  return before;
}

// The factors on the input of a Split, of which only `part` is scaled.
std::optional<Factors> before_split(const Rewriter& rw, const Value* part, const Factors& factors) {
  const std::optional<Selection> selection = factors.is_scalar() ? selection_behind(rw, part) : std::nullopt;
  const int64_t size = selection ? constant_dim(rw, selection->source, selection->axis).value_or(0) : 0;
  if (size < 2 || size > (1 << 20)) return std::nullopt;
  Factors before{PerChannel(size, 1.0), selection->axis};
  std::fill_n(before.numbers.begin() + selection->stride.first, selection->stride.count, factors.numbers.front());
  return before;
}

// The way from a value back to the weights. Every value on it has one reader, so nothing else sees the factor.
class ScalePath {
 public:
  explicit ScalePath(Rewriter& rw) : rw_(rw) {}

  bool find(const Value* value, const Factors& factors) {
    const Node* node = std::ssize(steps_) < kMaxScaleSteps ? rw_.sole_producer(value) : nullptr;
    if (!node) return false;
    if (const std::optional<Layer> layer = as_layer(rw_, *node)) {
      const bool on_channels =
          factors.is_scalar() || normalize_axis(layer->axis, rw_.rank(value).value_or(0)) == factors.axis;
      layer_ = layer;
      affine_ = {nullptr, factors.numbers, {}};
      return on_channels && obstacle_to_absorbing(rw_, *layer, affine_).empty();
    }
    if (is_reshape_like(node->op())) return follow(value, 0, before_reshape(rw_, *node, factors));
    if (node->is(Op::Split)) return follow(value, 0, before_split(rw_, value, factors));
    if (const std::optional<Ints> permutation = permutation_behind(rw_, value)) {
      return follow(value, 0,
                    Factors{factors.numbers, factors.is_scalar() ? 0 : static_cast<int>((*permutation)[factors.axis])});
    }
    if (node->is(Op::Add)) return follow_biased(value, factors);
    if (!factors.is_scalar()) return false;
    if (node->is(Op::MatMul)) {
      return obstacle_to_moving_factor(factors.numbers.front(), rw_.type(value)).empty() &&
             (follow(value, 0, factors) || follow(value, 1, factors));
    }
    return (node->is(Op::Slice) || node->is(Op::Gather)) && follow(value, 0, factors);
  }

  // Makes the path anew from the scaled weights on, and returns its end.
  Value* apply() {
    rw_.set_position(*layer_->node->output()->producer());
    Value* value = absorb(rw_, *layer_, affine_);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      Node& node = *step->result->producer();
      Values inputs = node.inputs();
      inputs[step->operand] = value;
      if (step->bias) inputs[1 - step->operand] = rw_.constant(step->bias);
      rw_.set_position(node);
      const Node& copy = rw_.rebuild(node, std::move(inputs));
      for (Value* other : node.outputs()) {
        if (other && other != step->result) rw_.replace(other, copy.output(other->output_index()));
      }
      value = copy.output(step->result->output_index());
    }
    return value;
  }

 private:
  struct Step {
    const Value* result;
    int operand;
    Tensor bias;  // The new constant, if the step is an Add.
  };

  bool follow(const Value* result, int operand, const std::optional<Factors>& factors, Tensor bias = {}) {
    steps_.push_back({result, operand, std::move(bias)});
    if (factors && find(result->producer()->input(operand), *factors)) return true;
    steps_.pop_back();
    return false;
  }

  bool follow_biased(const Value* sum, const Factors& factors) {
    const Node& add = *sum->producer();
    const std::optional<Affine> bias = as_affine(rw_, add, -1);
    if (!bias || (!factors.is_scalar() && factors.axis + 1 != rw_.rank(sum))) return false;
    const Value* constant = constant_operand(add)->constant;
    if (!obstacle_to_scaling(rw_, constant, factors.numbers).empty()) return false;
    const Affine scaling{
        nullptr,
        factors.is_scalar() || bias->shift.size() == factors.numbers.size() ? factors.numbers : PerChannel(),
        {}};
    if (!obstacle_to_changing_bias(bias->shift, scaling, rw_.type(sum)).empty()) return false;
    const Tensor multiplier = Tensor::from_doubles(
        rw_.type(sum), factors.is_scalar() ? Ints() : Ints{std::ssize(factors.numbers)}, factors.numbers);
    return follow(sum, add.input(0) == constant ? 1 : 0, factors, combined(Op::Mul, constant->constant(), multiplier));
  }

  Rewriter& rw_;
  std::vector<Step> steps_;
  std::optional<Layer> layer_;
  Affine affine_{};
};

// MatMul(Transpose(Reshape(x W + b)), k) * s -> the same with W s and b s, as for the scale of attention scores
// Sound: moving elements commutes with scaling them, and a product is linear in either operand.
bool fold_scales_upstream(Rewriter& rw, Node& root) {
  const std::optional<ConstantOperand> operands = constant_operand(root);
  const auto scalar = operands ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
  if (!scalar || *scalar == 0 || !is_computable_float(rw.type(root.output()))) return false;
  ScalePath path(rw);
  return path.find(operands->variable, {{root.is(Op::Div) ? 1 / *scalar : *scalar}}) && tolerates_rounding(rw, root) &&
         rw.replace(root, path.apply());
}

}  // namespace

Rules rules_for_scales() {
  return {
      {"fold-scales-upstream",
       "Carries a scalar factor back through reshapes and products into weights",
       Exactness::rounding,
       {Op::Mul, Op::Div},
       fold_scales_upstream,
       Stage::finish},
  };
}

}  // namespace onnxc::core
