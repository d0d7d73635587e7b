// Faults around convolutions, matrix products and activations. Most are a runtime's own fusions going wrong.
#include <algorithm>
#include <cmath>

#include "ops/attributes.h"
#include "ops/traits.h"
#include "passes/legalize/faults.h"

namespace onnxc::core {
namespace {

bool reaches_conv(const Value* start) {
  constexpr size_t kMostValuesVisited = 32;
  std::vector<const Value*> pending{start};
  for (size_t i = 0; i < pending.size() && i < kMostValuesVisited; ++i) {
    for (const Use& use : pending[i]->uses()) {
      const Node& reader = use.user();
      if (reader.is(Op::Conv) && use.index() == 0) return true;
      if (is_pointwise(reader) || reader.is(Op::Pad) || reader.is(Op::BatchNormalization))
        pending.push_back(reader.output());
    }
  }
  return false;
}

bool permutes_channels_for_conv(const Node& gather, const FactOf&) {
  if (int_attribute(gather, "axis") != 1 || !gather.input(1)->is_constant() || !reaches_conv(gather.output()))
    return false;
  const std::optional<Ints> order = constant_ints(gather.input(1));
  return order && order->size() > 1 && normalize_axes(*order, static_cast<int>(order->size()));
}

// Sound: it is the same axis. Negative axes came with opset 11, but Gather always had them.
void count_axis_from_back(Lowering& cx) { cx.subject().set_attribute({"axis", 1 - cx.rank_of(cx.input(0))}); }

// The product in `value`, if it is a matrix product with constant weights and a constant bias.
const Node* biased_layer(const Value* value) {
  const Node* node = value->producer();
  if (!node || node->input_count() < 2) return nullptr;
  if (node->is(Op::Gemm))
    return node->input(1)->is_constant() && node->input(2) && node->input(2)->is_constant() ? node : nullptr;
  for (int i = 0; i < 2 && node->is(Op::Add); ++i) {
    const Node* product = node->input(i)->producer_if(Op::MatMul);
    if (product && product->input(1)->is_constant() && node->input(1 - i)->is_constant()) return product;
  }
  return nullptr;
}

const Value* before_activations(const Value* value) {
  for (int i = 0; i < kLongestFaultChain && !biased_layer(value); ++i) {
    const Node* node = value->producer();
    if (!node || !is_pointwise(*node)) break;
    const auto is_computed = [](const Value* input) { return input && !input->is_constant(); };
    if (std::ranges::count_if(node->inputs(), is_computed) != 1) break;
    value = *std::ranges::find_if(node->inputs(), is_computed);
  }
  return value;
}

// Which operand of `join` is the result of two small layers, while the other comes from an elementwise node.
std::optional<int> perceptron_operand(const Node& join, const FactOf& fact) {
  constexpr int64_t kMostRows = 8, kMostColumns = 256;
  for (int i = 0; i < 2 && join.input_count() == 2; ++i) {
    const Node* other = join.input(1 - i)->producer();
    if (!other || !is_pointwise(*other)) continue;
    const Node* second = biased_layer(before_activations(join.input(i)));
    if (!second || !biased_layer(before_activations(second->input(0)))) continue;
    const std::optional<Ints> shape = fact(second->input(0)).constant_shape();
    if (shape && shape->size() == 2 && (*shape)[0] <= kMostRows && (*shape)[1] <= kMostColumns) return i;
  }
  return std::nullopt;
}

// Sound: the operand gains a leading axis of size 1, which the result then loses again.
void join_in_higher_rank(Lowering& cx) {
  const int i = *perceptron_operand(cx.subject(), [&](const Value* value) -> const Fact& { return cx.fact(value); });
  const int rank = cx.rank_of(cx.subject().output());
  Values operands = cx.subject().inputs();
  Ints axes;
  for (int axis = 0; axis <= rank - cx.rank_of(operands[i]); ++axis) axes.push_back(axis);
  operands[i] = cx.unsqueeze(operands[i], axes);
  cx.replace({cx.squeeze(cx.repeat_subject(operands).output(), {0})});
}

bool is_gate_like_hard_swish(const Node& ramp, const FactOf&) {
  const Attribute* beta = ramp.attribute("beta");
  if (!beta || beta->real() != 0.5F || std::abs(float_attribute(ramp, "alpha") - 1.0F / 6) > 1e-6F) return false;
  for (const Use& use : ramp.output()->uses()) {
    if (use.user().is(Op::Mul) && use.user().input(1 - use.index()) != ramp.input(0)) return true;
  }
  return false;
}

bool normalizes_odd_convolution(const Node& norm, const FactOf& fact) {
  const Node* node = norm.input(0)->producer();
  // The runtime removes the Reshapes that PyTorch puts around it for GroupNorm.
  const std::optional<Ints> sizes = node && node->is(Op::Reshape) ? constant_ints(node->input(1)) : std::nullopt;
  const Node* reader = norm.output()->only_user();
  if (sizes && sizes->size() == 3 && sizes->back() == -1 && reader && reader->is(Op::Reshape))
    node = node->input(0)->producer();
  for (int i = 0; i < kLongestFaultChain && node && (is_pointwise(*node) || node->is(Op::BatchNormalization)); ++i)
    node = node->input(node->input(0)->is_constant() && node->input(1) ? 1 : 0)->producer();
  const std::optional<int> rank = node && node->is(Op::Conv) ? fact(node->input(1)).rank() : std::nullopt;
  return rank && *rank != 4;
}

// Sound: a 0 in the new shape copies that size.
void reshape_first_input(Lowering& cx) {
  cx.subject().set_input(0, cx.reshape(cx.input(0), Ints(cx.rank_of(cx.input(0)), 0)));
}

// The operand of a binary `op` whose other operand is a constant scalar, which must be `number` if that is given.
Value* beside_scalar(const Value* value, Op op, std::optional<double> number = std::nullopt) {
  const Node* node = value ? value->producer_if(op) : nullptr;
  for (int i = 0; node && i < 2; ++i) {
    const std::optional<double> scalar = constant_scalar(node->input(i));
    if (scalar && scalar == number.value_or(*scalar)) return node->input(1 - i);
  }
  return nullptr;
}

// Which operand of `mul` is 0.5 * (1 + Tanh(k * (x + a product))), while the other is x.
std::optional<int> multiplied_gelu_gate(const Node& mul) {
  for (int i = 0; i < 2; ++i) {
    const Value* curve = beside_scalar(beside_scalar(mul.input(i), Op::Mul, 0.5), Op::Add, 1);
    const Node* tanh = curve ? curve->producer_if(Op::Tanh) : nullptr;
    const Value* argument = tanh ? beside_scalar(tanh->input(0), Op::Mul) : nullptr;
    const Node* sum = argument ? argument->producer_if(Op::Add) : nullptr;
    if (!sum || std::ranges::count(sum->inputs(), mul.input(1 - i)) != 1) continue;
    const Node* cube = sum->input(sum->input(0) == mul.input(1 - i) ? 1 : 0)->producer_if(Op::Mul);
    if (cube && !cube->input(0)->producer_if(Op::Pow) && !cube->input(1)->producer_if(Op::Pow)) return i;
  }
  return std::nullopt;
}

// x * (0.5 * g) -> (x * 0.5) * g
// Sound: halving is exact, short of the smallest subnormal numbers.
void halve_input_of_gelu(Lowering& cx) {
  const int i = *multiplied_gelu_gate(cx.subject());
  const Node& halving = *cx.input(i)->producer();
  Value* raised = beside_scalar(cx.input(i), Op::Mul, 0.5);
  cx.replace({cx.mul(cx.mul(cx.input(1 - i), halving.input(halving.input(0) == raised ? 1 : 0)), raised)});
}

}  // namespace

std::vector<Fault> layer_faults() {
  return {
      {"permuted-channels-before-conv",
       "a Conv after a Gather that permutes its channels",
       Symptom::wrong_values,
       InGroup::always,
       {Op::Gather},
       permutes_channels_for_conv,
       count_axis_from_back},
      {"small-perceptron-before-join",
       "two small matrix products whose result is joined with another",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Sum, Op::Max, Op::Min},
       [](const Node& join, const FactOf& fact) { return perceptron_operand(join, fact).has_value(); },
       join_in_higher_rank},
      {"hard-sigmoid-gate",
       "a HardSigmoid like that of HardSwish which scales another tensor",
       Symptom::wrong_values,
       InGroup::always,
       {Op::HardSigmoid},
       is_gate_like_hard_swish,
       [](Lowering& cx) { cx.subject().remove_attribute("beta"); }},
      {"resize-without-mode",
       "a Resize that leaves 'mode' to its default",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::Resize},
       [](const Node& resize, const FactOf&) { return !resize.attribute("mode"); },
       [](Lowering& cx) {
         cx.subject().set_attribute({"mode", "nearest"});
       }},
      {"instance-norm-after-odd-conv",
       "an InstanceNormalization after a Conv in one or three dimensions",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::InstanceNormalization},
       normalizes_odd_convolution,
       reshape_first_input},
      {"gelu-with-multiplied-cube",
       "a Gelu that is written out with Tanh and without Pow",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::Mul},
       [](const Node& mul, const FactOf&) { return multiplied_gelu_gate(mul).has_value(); },
       halve_input_of_gelu},
  };
}

}  // namespace onnxc::core
