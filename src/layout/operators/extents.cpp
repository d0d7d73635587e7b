// Operators that take or give a number for each axis. The list is reordered, or the axes that it names are renumbered.
#include <algorithm>

#include "layout/edits.h"
#include "layout/operators/entries.h"
#include "ops/emitter.h"

namespace onnxc::core::layout {
namespace {

// A list whose length is unknown is taken to be right, as the node fails otherwise.
void follow_list(Survey& survey, Crossing& crossing, int input, int runs) {
  Node& node = survey.node;
  const Value* list = node.input(input);
  const int length = runs * crossing.label_count;
  const bool fits = list && (survey.rank(list) < 0 ||
                             (survey.rank(list) == 1 && survey.list_length(list).value_or(length) == length));
  crossing.price = [fits](const Axes&) { return free_if(fits); };
  crossing.price_of_change = survey.helpers_for({input});
  crossing.rewrite = [&node, input, runs](const Axes& order) { reorder_list(node, input, runs, order); };
}

// The inputs of a Resize or Upsample that hold lists; -1 for one that is absent or empty.
struct ResizeLists {
  int roi = -1, scales = -1, sizes = -1;
};

std::optional<ResizeLists> lists_of_resize(const Survey& survey, int64_t count) {
  const Node& node = survey.node;
  const bool has_roi = node.is(Op::Resize) && node.opset() >= 11;
  const bool crops = op::Resize(node).coordinate_mode() == "tf_crop_and_resize";
  ResizeLists lists;
  for (int i = has_roi && !crops ? 2 : 1; i < node.input_count(); ++i) {
    const std::optional<int64_t> length = node.input(i) ? survey.list_length(node.input(i)) : 0;
    if (length == 0) continue;
    int& list = !has_roi || i == 2 ? lists.scales : i == 1 ? lists.roi : lists.sizes;
    if (length != (&list == &lists.roi ? 2 * count : count)) return std::nullopt;
    list = i;
  }
  return lists;
}

// Those of `axes` that may be interpolated.
Axes scaled_axes(const Survey& survey, const ResizeLists& lists, const Ints& axes) {
  const Node& node = survey.node;
  const std::string_view coordinates = op::Resize(node).coordinate_mode();
  if (coordinates.starts_with("tf_") || !op::Resize(node).stretches()) {
    return axis_range(0, survey.rank(node.input(0)));
  }
  std::vector<double> scales;
  if (const Attribute* written = node.attribute("scales"))
    scales.assign(written->reals().begin(), written->reals().end());
  if (lists.scales >= 0 && node.input(lists.scales)->constant())
    scales = node.input(lists.scales)->constant().to_doubles();
  const Shape &from = survey.shape(node.input(0)), &to = survey.shape(node.output());
  Axes scaled;
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_kept =
        scales.size() == axes.size() ? scales[i] == 1 : lists.scales < 0 && from[axes[i]] == to[axes[i]];
    if (!is_kept) scaled += as_axis(axes[i]);
  }
  return scaled;
}

// Kernels interpolate the last two axes, the last three of an odd rank, or more slowly those of an NHWC image.
std::function<Offer(const Axes&)> price_of_interpolation(const Survey& survey, const Axes& scaled) {
  const Node& node = survey.node;
  const int rank = survey.rank(node.input(0));
  const bool is_plain = op::Resize(node).mode() != "cubic" && !flag_attribute(node, "antialias");
  const bool in_float = survey.type(node.input(0)) == ElemType::float32 && survey.may_round();
  const int trailing = std::min(is_plain && rank % 2 == 1 ? 3 : 2, rank);
  const bool may_be_nhwc = is_plain && rank == 4;
  const bool is_nhwc = may_be_nhwc && includes(scaled, 1);
  // They must stay the same axes even where the scale is 1, because a weight of 0 does not hide an infinite neighbour.
  const Axes interpolated = is_nhwc ? axis_range(1, 3) : axis_range(rank - trailing, rank);
  const bool may_move = in_float && without(scaled, interpolated).empty();
  return [=, slow = survey.extra_pass(node.output())](const Axes& order) -> Offer {
    if (!may_move) return kRefused;
    if (without(interpolated, run_of(order, rank - trailing)).empty()) return Price();
    return may_be_nhwc && includes(scaled, order[1]) && without(interpolated, run_of(order, 1, 2)).empty() ? slow
                                                                                                           : kRefused;
  };
}

}  // namespace

void cross_slice(Survey& survey) {
  Node& node = survey.node;
  if (node.input(3)) return survey.add_named_axes(3);
  const bool has_inputs = node.opset() >= 10;
  const auto count = has_inputs ? survey.list_length(node.input(1)) : std::ssize(node.ints_attribute("starts"));
  const int rank = survey.rank(node.input(0));
  const ElemType type = survey.type(node.input(1));
  if (!count || *count > rank || (has_inputs && !is_integer(type))) return;
  const auto axes = normalize_axes(node.ints_attribute("axes", to_ints(axis_range(0, static_cast<int>(*count)))), rank);
  if (!axes) return;
  survey.add_same_axes().rewrite = [&node, axes, has_inputs, type](const Axes& order) {
    const Ints moved = renumbered(*axes, order);
    if (!has_inputs) return node.set_attribute({"axes", moved});
    node.set_input(3, Emitter(node).constant(Tensor::from_ints(type, {std::ssize(moved)}, moved)));
  };
}

void cross_pad(Survey& survey) {
  Node& node = survey.node;
  if (node.input(3)) return survey.add_named_axes(3);
  if (node.opset() >= 11) return follow_list(survey, survey.add_same_axes(), 1, 2);
  const Ints pads = node.ints_attribute("pads");
  if (std::ssize(pads) != 2 * survey.rank(node.input(0))) return;
  survey.add_same_axes().rewrite = [&node, pads](const Axes& order) {
    node.set_attribute({"pads", permuted(pads, to_axes(list_positions(2, order)))});
  };
}

void cross_tile(Survey& survey) { follow_list(survey, survey.add_same_axes(), 1, 1); }

void cross_expand(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.output());
  std::optional<Ints> target = constant_ints(node.input(1));
  if (rank < 0 || (target ? std::ssize(*target) > rank : survey.list_length(node.input(1)) != rank)) return;
  Crossing& crossing = survey.add(rank);
  survey.broadcast(crossing, 0);
  crossing.gives(node.output(), crossing.all_labels());
  if (!target) return follow_list(survey, crossing, 1, 1);
  target->insert(target->begin(), rank - target->size(), 1);
  crossing.rewrite = [&node, target](const Axes& order) {
    node.set_input(1, Emitter(node).ints(permuted(*target, order)));
  };
}

void cross_constant_of_shape(Survey& survey) {
  Crossing& crossing = survey.add(survey.rank(survey.node.output()));
  crossing.gives(survey.node.output(), crossing.all_labels());
  follow_list(survey, crossing, 0, 1);
}

void cross_resize(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.input(0));
  if (rank < 0 || survey.rank(node.output()) != rank) return;
  const bool names_axes = !node.ints_attribute("axes").empty();
  const auto axes = names_axes ? normalize_axes(node.ints_attribute("axes"), rank) : to_ints(axis_range(0, rank));
  const auto lists = axes ? lists_of_resize(survey, std::ssize(*axes)) : std::nullopt;
  const Attribute* scales = node.attribute("scales");
  if (!lists || (scales && std::ssize(scales->reals()) != rank)) return;
  Price helpers;
  for (const int input : {lists->roi, lists->scales, lists->sizes}) {
    if (input >= 0 && !names_axes) helpers = helpers + survey.helpers_for({input});
  }
  Crossing& crossing = survey.add_same_axes();
  crossing.price_of_change = helpers;
  if (op::Resize(node).mode() != "nearest") {
    crossing.price = price_of_interpolation(survey, scaled_axes(survey, *lists, *axes));
  }
  crossing.rewrite = [&node, names_axes, axes, lists](const Axes& order) {
    if (names_axes) return node.set_attribute({"axes", renumbered(*axes, order)});
    if (const Attribute* list = node.attribute("scales"))
      node.set_attribute({"scales", permuted(list->reals(), order)});
    for (const int input : {lists->roi, lists->scales, lists->sizes}) {
      if (input >= 0) reorder_list(node, input, input == lists->roi ? 2 : 1, order);
    }
  };
}

// The sizes that it asks for are picked from the new shape: by `start` and `end` if they are still in a row.
void cross_shape(Survey& survey) {
  Node& node = survey.node;
  const int rank = survey.rank(node.input(0));
  if (rank < 0) return;
  const auto bound = [&](std::string_view name, int fallback) {
    const int64_t written = node.int_attribute(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(written < 0 ? written + rank : written, 0, rank));
  };
  const Axes asked = axis_range(bound("start", 0), bound("end", rank));
  Crossing& crossing = survey.add(rank);
  crossing.reads(node, 0, crossing.all_labels());
  crossing.price = [asked, gather = survey.helper_node()](const Axes& order) {
    return place_of_run(order, asked) ? Price() : gather;
  };
  crossing.rewrite = [&node, asked](const Axes& order) {
    if (asked.empty()) return;
    if (const std::optional<size_t> start = place_of_run(order, asked)) {
      node.set_attribute({"start", static_cast<int>(*start)});
      node.set_attribute({"end", static_cast<int>(*start + asked.size())});
      return;
    }
    Emitter emitter(node);
    node.set_inputs({emitter.emit(Op::Shape, {node.input(0)}), emitter.ints(renumbered(to_ints(asked), order))});
    node.set_op(Op::Gather);
    node.remove_attribute("start");
    node.remove_attribute("end");
  };
}

void cross_size(Survey& survey) {
  Crossing& crossing = survey.add(survey.rank(survey.node.input(0)));
  crossing.reads(survey.node, 0, crossing.all_labels());
}

}  // namespace onnxc::core::layout
