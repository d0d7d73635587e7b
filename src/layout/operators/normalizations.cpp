// Softmax and the normalizations.
#include <algorithm>
#include <cmath>

#include "layout/edits.h"
#include "layout/operators/entries.h"
#include "ops/emitter.h"
#include "rewrite/channels.h"

namespace onnxc::core::layout {
namespace {

// Kernels for this one give a row that holds NaN or an infinity a result that depends on where the row lies in memory.
bool depends_on_order(const Survey& survey) {
  return survey.node.is(Op::LogSoftmax) && survey.type(survey.node.input(0)) == ElemType::float64;
}

bool has_finite_scale_and_shift(const Node& batch_norm) {
  if (!is_constant_batch_norm(batch_norm)) return false;
  const Affine affine = batch_norm_as_affine(batch_norm);
  const auto is_finite = [](double number) { return std::abs(number) < 1e30; };
  return std::ranges::all_of(affine.scale, is_finite) && std::ranges::all_of(affine.shift, is_finite);
}

void write_as_mul_and_add(Node& node, ElemType type, int axes_after_channels) {
  const Affine parameters = batch_norm_as_affine(node);
  Ints dims(axes_after_channels + 1, 1);
  dims[0] = std::ssize(parameters.scale);
  Emitter emitter(node);
  const auto constant = [&](const auto& list) { return emitter.constant(Tensor::from_doubles(type, dims, list)); };
  Value* scaled = emitter.emit(Op::Mul, {node.input(0), constant(parameters.scale)});
  node.set_inputs({scaled, constant(parameters.shift)});
  node.set_op(Op::Add);
  while (!node.attributes().empty()) node.remove_attribute(std::string(node.attributes().back().name));
}

}  // namespace

// Along any axis but the last, runtimes transpose within the kernel.
void cross_softmax(Survey& survey) {
  if (depends_on_order(survey)) return;
  Node& node = survey.node;
  const auto axis = normalize_axis(int_attribute(node, "axis"), survey.rank(node.input(0)));
  if (!axis || (!survey.may_round() && !node.is(Op::Hardmax))) return;
  Crossing& crossing = survey.add_same_axes();
  crossing.price = [axis, slow = survey.extra_pass(node.input(0))](const Axes& order) {
    return order.back() == *axis ? Price() : slow;
  };
  crossing.rewrite = axis_renumbering(node, *axis);
}

// Before opset 13 all axes from `axis` on count as one, so axes may move only on their own side of it. Hardmax takes
// the first of equal elements, so needs their order too.
void cross_flattening_softmax(Survey& survey) {
  const auto axis = normalize_axis(int_attribute(survey.node, "axis"), survey.rank(survey.node.input(0)));
  if (!axis) return;
  const bool needs_order = survey.node.is(Op::Hardmax) || !survey.may_round() || depends_on_order(survey);
  survey.add_same_axes().price = [=](const Axes& order) {
    const auto is_normalized = [&](char8_t label) { return label >= *axis; };
    return free_if(needs_order ? keeps_tail(order, *axis)
                               : std::all_of(order.begin() + *axis, order.end(), is_normalized));
  };
}

// The axes before `axis` only number the rows.
void cross_layer_normalization(Survey& survey) {
  const Node& node = survey.node;
  const int rank = survey.rank(node.input(0));
  const auto axis = normalize_axis(int_attribute(node, "axis"), rank);
  if (!axis) return;
  for (int i = 1; i < node.input_count(); ++i) {
    if (node.input(i) && (survey.rank(node.input(i)) < 0 || survey.rank(node.input(i)) > rank - *axis)) return;
  }
  survey.add_same_axes().price = [axis](const Axes& order) { return free_if(keeps_tail(order, *axis)); };
}

void cross_instance_normalization(Survey& survey) {
  if (!survey.may_round()) return;
  survey.add_same_axes().price = [](const Axes& order) { return free_if(order[0] == 0 && order[1] == 1); };
}

// With the channels anywhere but on axis 1, it is written out as a Mul and an Add.
void cross_batch_normalization(Survey& survey) {
  Node& node = survey.node;
  const bool infers = node.output_count() == 1 && !op::BatchNormalization(node).training_mode();
  if (!infers || !op::BatchNormalization(node).is_spatial() || survey.rank(node.input(0)) < 0 || !survey.may_round())
    return;
  const ElemType type = survey.type(node.input(0));
  const bool can_be_written_out =
      (type == ElemType::float32 || type == ElemType::float64) && has_finite_scale_and_shift(node);
  const Offer written_out = can_be_written_out ? survey.helper_node() + survey.extra_pass(node.input(0)) : kRefused;
  Crossing& crossing = survey.add_same_axes();
  crossing.price = [=](const Axes& order) { return order[1] == 1 ? Price() : written_out; };
  crossing.rewrite = [&node, type](const Axes& order) {
    if (order[1] != 1) write_as_mul_and_add(node, type, length_of(order) - 1 - position_of(order, 1));
  };
}

}  // namespace onnxc::core::layout
