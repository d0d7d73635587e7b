// What stands between a quantized weight and its layer, or after that layer, moved into the weight and its scales.
#include <algorithm>

#include "eval/evaluate.h"
#include "ops/traits.h"
#include "rewrite/channels.h"
#include "rewrite/match.h"
#include "rewrite/rounding.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// A DequantizeLinear of constants, with one scale or one for each position of the first axis.
const Node* dequantized_weight(const Rewriter& rw, const Value* value) {
  const Node* node = rw.sole_producer(value, Op::DequantizeLinear);
  const auto is_variable = [](const Value* input) { return input && !input->is_constant(); };
  if (!node || std::any_of(node->inputs().begin(), node->inputs().end(), is_variable)) return nullptr;
  const bool by_first_axis = rw.rank(node->input(1)) == 1 && axis_of(rw, *node) == 0;
  return int_attribute(*node, "block_size") == 0 && (by_first_axis || rw.rank(node->input(1)) == 0) ? node : nullptr;
}

// reshape(DequantizeLinear(constant)) -> DequantizeLinear(reshaped constant)
// Sound: each element keeps its scale, as there is only one or the first axis stays.
bool reshape_quantized_weights(Rewriter& rw, Node& reshape) {
  const Node* dequantize = dequantized_weight(rw, reshape.input(0));
  const std::optional<Ints> dims = dequantize ? rw.fact(reshape.output()).constant_shape() : std::nullopt;
  if (!dims || dims->empty() || dequantize->input(0)->use_count() > 1) return false;
  const Tensor weights = dequantize->input(0)->constant();
  const bool by_axis = rw.rank(dequantize->input(1)) == 1;
  if (by_axis && dims->front() != weights.dims().front()) return rw.decline("the axis of the scales would change");
  Values inputs = dequantize->inputs();
  inputs[0] = rw.constant(weights.reshaped(*dims));
  const Attributes changes = by_axis ? Attributes{{"axis", 0}} : Attributes();
  return rw.replace(reshape, rw.rebuild(*dequantize, std::move(inputs), changes).output());
}

// Conv(x, DequantizeLinear(q, s), b) * f + t -> Conv(x, DequantizeLinear(q, s f), b f + t), for positive factors f
// Sound: each output channel is linear in its own scale and bias. A runtime would round the new bias of a Conv whose
// input is quantized too, so that is left.
bool fold_affine_into_scales(Rewriter& rw, Node& root) {
  const Node* conv = rw.sole_producer(affine_operand(root), Op::Conv);
  const Node* dequantize = conv ? dequantized_weight(rw, conv->input(1)) : nullptr;
  if (!dequantize || rw.rank(dequantize->input(1)) != 1 || rw.type(dequantize->input(1)) != ElemType::float32 ||
      rw.type(conv->output()) != ElemType::float32 || rw.producer(conv->input(0), Op::DequantizeLinear))
    return false;
  PerChannel scales = dequantize->input(1)->constant().to_doubles();
  const int64_t channels = std::ssize(scales);
  const std::optional<Affine> affine = as_affine(rw, root, 1);
  if (!affine || !affine->fits(channels) || constant_dim(rw, conv->input(1), 0) != channels) return false;
  if (conv->input(2) && (!conv->input(2)->is_constant() || conv->input(2)->constant().size() != channels)) return false;
  PerChannel bias = conv->input(2) ? conv->input(2)->constant().to_doubles() : PerChannel(channels);
  for (int64_t c = 0; c < channels; ++c) {
    const double factor = at_channel(affine->scale, c, 1);
    scales[c] *= factor;
    bias[c] *= factor;
    if (!(factor > 0) || !fits_float(scales[c], ElemType::float32)) return rw.decline("a scale would not be positive");
    if (!fits_float(bias[c] + at_channel(affine->shift, c, 0), ElemType::float32)) return false;
  }
  if (const auto obstacle = obstacle_to_merging_biases(bias, affine->shift, ElemType::float32); !obstacle.empty())
    return rw.decline(obstacle);
  if (!tolerates_rounding(rw, root)) return false;
  for (int64_t c = 0; c < channels; ++c) bias[c] += at_channel(affine->shift, c, 0);
  const auto stored = [&](const PerChannel& numbers) {
    return rw.constant(Tensor::from_doubles(ElemType::float32, {channels}, numbers));
  };
  Value* weights = rw.rebuild(*dequantize, {dequantize->input(0), stored(scales), dequantize->input(2)}).output();
  return rw.replace(root, rw.rebuild(*conv, {conv->input(0), weights, stored(bias)}).output());
}

}  // namespace

Rules rules_for_quantized_weights() {
  return {
      {"reshape-quantized-weights", "Reshapes a quantized weight instead of its dequantized copy", Exactness::bitwise,
       is_reshape_like, reshape_quantized_weights},
      {"fold-affine-into-scales",
       "Folds BatchNormalization, scales and shifts into the scales of a Conv's quantized weights",
       Exactness::rounding,
       {Op::BatchNormalization, Op::Add, Op::Sub, Op::Mul, Op::Div},
       fold_affine_into_scales},
  };
}

}  // namespace onnxc::core
