// Operators that work along some axes and treat all others alike, so that only the numbers of those axes change.
#include <algorithm>

#include "layout/edits.h"
#include "layout/operators/entries.h"
#include "ops/emitter.h"
#include "rewrite/match.h"

namespace onnxc::core::layout {
namespace {

void follow_axis_attribute(Survey& survey, int inputs) {
  Node& node = survey.node;
  const auto axis = normalize_axis(int_attribute(node, "axis"), survey.rank(node.input(0)));
  if (!axis) return;
  survey.add_same_axes(inputs).rewrite = axis_renumbering(node, *axis);
}

Crossing& add_reduction(Survey& survey, const Ints& axes) {
  if (op::Reduce(survey.node).keep_dims()) return survey.add_same_axes();
  Crossing& crossing = survey.add(survey.rank(survey.node.input(0)));
  crossing.reads(survey.node, 0, crossing.all_labels());
  crossing.gives(survey.node.output(), without(crossing.all_labels(), to_axes(axes)));
  return crossing;
}

void set_reduced_axes(Node& node, const Ints& axes, const Axes& order) {
  Ints moved = renumbered(axes, order);
  std::sort(moved.begin(), moved.end());
  set_list(node, 1, "axes", moved);
}

}  // namespace

void cross_concat(Survey& survey) { follow_axis_attribute(survey, survey.node.input_count()); }

// Without an axis, Compress flattens its input.
void cross_along_first_axis(Survey& survey) {
  if (!survey.node.is(Op::Compress) || survey.node.attribute("axis")) follow_axis_attribute(survey, 1);
}

// Updates meet only along the axis, where they keep their order.
void cross_elements(Survey& survey) { follow_axis_attribute(survey, survey.node.input_count()); }

void cross_top_k(Survey& survey) { follow_axis_attribute(survey, 1); }

void cross_cumulative(Survey& survey) { survey.add_named_axes(1); }

// Time and batch must be the first two axes, in either order.
void cross_reverse_sequence(Survey& survey) {
  Node& node = survey.node;
  Crossing& crossing = survey.add_same_axes();
  crossing.price = [](const Axes& order) { return free_if(order[0] + order[1] == 1); };
  crossing.rewrite = [&node](const Axes& order) {
    if (order[0] == 0) return;
    const int64_t time = int_attribute(node, "time_axis"), batch = int_attribute(node, "batch_axis");
    node.set_attribute({"batch_axis", time});
    node.set_attribute({"time_axis", batch});
  };
}

// The upper triangle above diagonal k, mirrored, is the lower triangle below diagonal -k.
void cross_trilu(Survey& survey) {
  Node& node = survey.node;
  const std::optional<Ints> k = node.input(1) ? constant_ints(node.input(1)) : Ints{0};
  const bool can_mirror = k && k->size() == 1 && k->front() != INT64_MIN;
  Crossing& crossing = survey.add_same_axes();
  const int rows = crossing.label_count - 2;
  crossing.price = [=](const Axes& order) {
    return free_if(keeps_tail(order, rows) || (can_mirror && order[rows] == rows + 1 && order.back() == rows));
  };
  crossing.rewrite = [&node, k, rows](const Axes& order) {
    if (keeps_tail(order, rows)) return;
    node.set_attribute({"upper", !flag_attribute(node, "upper") ? 1 : 0});
    if (k->front() != 0) node.set_input(1, Emitter(node).int64(-k->front()));
  };
}

void cross_reduction(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.input(0));
  if (rank < 0 || !survey.may_round()) return;
  const std::optional<Ints> axes = op::Reduce(node).reduced_axes(rank);
  if (!axes) {
    if (op::Reduce(node).keep_dims()) survey.add_named_axes(1);
    return;
  }
  add_reduction(survey, *axes).rewrite = [&node, axes, rank](const Axes& order) {
    if (!axes->empty() && std::ssize(*axes) != rank) set_reduced_axes(node, *axes, order);
  };
}

void cross_arg_extreme(Survey& survey) {
  Node& node = survey.node;
  const auto axis = normalize_axis(int_attribute(node, "axis"), survey.rank(node.input(0)));
  if (!axis) return;
  add_reduction(survey, {*axis}).rewrite = axis_renumbering(node, *axis);
}

// Once batch and channels leave the front, the pool is written as the reduction that it is. GlobalMaxPool has no
// entry, as a runtime's ReduceMax may treat NaN differently.
void cross_global_average_pool(Survey& survey) {
  Node& node = survey.node;
  if (survey.rank(node.input(0)) < 3 || !survey.may_round() || survey.has_dequantized_input()) return;
  const bool may_swap = is_positive(survey.shape(node.input(0))[0]) || !survey.target.avoids("pool-of-no-channels");
  const auto stays_a_pool = [=](const Axes& order) { return order[0] + order[1] == 1 && (order[0] == 0 || may_swap); };
  Crossing& crossing = survey.add_same_axes();
  crossing.price = [=](const Axes& order) { return Price{stays_a_pool(order) ? 0 : 1}; };
  crossing.rewrite = [&node, stays_a_pool](const Axes& order) {
    if (stays_a_pool(order)) return;
    node.set_op(Op::ReduceMean);
    set_reduced_axes(node, to_ints(axis_range(2, length_of(order))), order);
  };
}

// The axes of the indices take the place of `axis`, so their labels must stay next to its label.
void cross_gather(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.input(0)), added = survey.rank(node.input(1));
  const auto axis = normalize_axis(int_attribute(node, "axis"), rank);
  if (!axis || added < 0) return;
  Crossing& crossing = survey.add(rank + added);
  const Axes indexed = axis_range(*axis + 1, *axis + 1 + added);
  crossing.reads(node, 0, without(crossing.all_labels(), indexed));
  crossing.reads(node, 1, indexed);
  crossing.gives(node.output(), without(crossing.all_labels(), {as_axis(*axis)}));
  // Along the last axis, elements are copied one at a time.
  const Price slow =
      survey.rank(node.output()) >= 0 && rank > 1 && added > 0 ? survey.extra_pass(node.output()) : Price();
  crossing.price = [=](const Axes& order) -> Offer {
    const int place = position_of(order, *axis);
    if (!without(run_of(order, place + 1, added), indexed).empty() || place + added >= length_of(order))
      return kRefused;
    return place == rank - 1 ? slow : Price();
  };
  crossing.rewrite = axis_renumbering(node, *axis);
}

void cross_one_hot(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.output());
  const auto axis = normalize_axis(int_attribute(node, "axis"), rank);
  if (!axis) return;
  Crossing& crossing = survey.add(rank);
  crossing.reads(node, 0, without(crossing.all_labels(), {as_axis(*axis)}));
  crossing.gives(node.output(), crossing.all_labels());
  crossing.rewrite = axis_renumbering(node, *axis);
}

}  // namespace onnxc::core::layout
