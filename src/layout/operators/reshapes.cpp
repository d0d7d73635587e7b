// Operators that only change the shape. A run of axes that is merged or split moves as one.
#include <algorithm>

#include "eval/evaluate.h"
#include "layout/edits.h"
#include "layout/operators/entries.h"
#include "ops/emitter.h"
#include "rewrite/reshaping.h"

namespace onnxc::core::layout {
namespace {

void cross_unit_axes(Survey& survey, bool adds) {
  Node& node = survey.node;
  const Value* longer = adds ? node.output() : node.input(0);
  const int rank = survey.rank(longer);
  std::optional<Ints> axes = rank >= 0 ? op::Squeeze(node).axes() : std::nullopt;
  if (axes) axes = normalize_axes(*axes, rank);
  if (!axes) return;
  // Without axes, Squeeze finds the ones of size 1 wherever they are.
  const bool names_axes = !axes->empty();
  for (int axis = 0; axis < rank && !names_axes && !adds; ++axis) {
    if (survey.shape(longer)[axis] == 1) axes->push_back(axis);
  }
  Crossing& crossing = survey.add(rank);
  const Axes kept = without(crossing.all_labels(), to_axes(*axes));
  crossing.reads(node, 0, adds ? kept : crossing.all_labels());
  crossing.gives(node.output(), adds ? crossing.all_labels() : kept);
  if (!names_axes) return;
  crossing.rewrite = [&node, axes](const Axes& order) {
    Ints moved = renumbered(*axes, order);
    std::sort(moved.begin(), moved.end());
    set_list(node, 1, "axes", moved);
  };
}

// The shapes on both sides, cut into the shortest runs that are proved to hold equally many elements.
struct Runs {
  Shape from, to;
  Axes from_labels, to_labels;
  int count = 0;
};

Runs runs_between(const Shape& from, const Shape& to) {
  Runs runs{from, to};
  size_t i = 0, j = 0;
  for (; i < from.size() || j < to.size(); ++runs.count) {
    const bool from_unit = i < from.size() && from[i] == 1, to_unit = j < to.size() && to[j] == 1;
    size_t from_end = i + (from_unit ? 1 : 0), to_end = j + (to_unit ? 1 : 0);
    if (!from_unit && !to_unit) {
      // What cannot be matched is the last run: the totals are equal.
      from_end = from.size(), to_end = to.size();
      Expr merged = 1;
      for (size_t a = i; a < from_end; ++a) {
        merged = merged * from[a];
        Expr split = 1;
        for (size_t b = j; b < to_end && merged != 0; ++b) {
          split = split * to[b];
          if (split == merged) from_end = a + 1, to_end = b + 1;
        }
      }
    }
    runs.from_labels.insert(runs.from_labels.end(), from_end - i, as_axis(runs.count));
    runs.to_labels.insert(runs.to_labels.end(), to_end - j, as_axis(runs.count));
    i = from_end, j = to_end;
  }
  return runs;
}

// Writes the target of a Reshape or Flatten for any order of its runs.
class Retargeting {
 public:
  Retargeting(const Survey& survey, Runs runs) : runs_(std::move(runs)), node_(survey.node) {
    const Value* target = node_.input(1);
    if (!target) return;
    allows_zero_ = op::Reshape(node_).allow_zero();
    if (const auto& elements = survey.facts.of(target).elements; elements && elements->size() == runs_.to.size()) {
      entries_ = *elements;
    }
    can_gather_ = survey.list_length(target) == std::ssize(runs_.to);
  }

  // How many nodes it takes; nothing if there is no way.
  std::optional<int> helpers(const Axes& order) const {
    if (is_unchanged(order) || constant(order) || axis_of_flatten(order)) return 0;
    return can_gather_ && entries_may_move(order) ? std::optional(1) : std::nullopt;
  }

  void write(const Axes& order) const {
    if (is_unchanged(order)) return;
    if (const std::optional<int64_t> axis = axis_of_flatten(order)) return node_.set_attribute({"axis", *axis});
    const std::optional<Ints> target = constant(order);
    if (!target) return reorder_list(node_, 1, 1, sorting(runs_.to_labels, order));
    node_.set_op(Op::Reshape);
    node_.remove_attribute("axis");
    if (!entries_may_move(order) || !constants_of(entries_)) node_.remove_attribute("allowzero");
    node_.set_input(1, Emitter(node_).ints(*target));
  }

 private:
  bool is_unchanged(const Axes& order) const {
    return node_.is(Op::Reshape) && is_ascending(sorting(runs_.to_labels, order)) && entries_may_move(order);
  }

  // An entry that may be 0 must go on copying the same size.
  bool entries_may_move(const Axes& order) const {
    if (allows_zero_) return true;
    if (entries_.empty()) return false;
    const Shape from = permuted(runs_.from, sorting(runs_.from_labels, order));
    const Axes moves = sorting(runs_.to_labels, order);
    for (size_t now = 0; now < moves.size(); ++now) {
      const size_t before = moves[now];
      if (proved_different(entries_[before], 0)) continue;
      if (std::max(now, before) >= from.size() || from[now] != runs_.from[before]) return false;
    }
    return true;
  }

  std::optional<Ints> constant(const Axes& order) const {
    const Axes moves = sorting(runs_.to_labels, order);
    const std::optional<Ints> written = entries_.empty() ? std::nullopt : constants_of(entries_);
    if (written && entries_may_move(order)) return permuted(*written, moves);
    const auto free = std::find(entries_.begin(), entries_.end(), Expr(-1));
    return constant_target(permuted(runs_.from, sorting(runs_.from_labels, order)), permuted(runs_.to, moves),
                           free == entries_.end() ? -1 : position_of(moves, free - entries_.begin()));
  }

  std::optional<int64_t> axis_of_flatten(const Axes& order) const {
    if (!node_.is(Op::Flatten)) return std::nullopt;
    return flatten_axis(permuted(runs_.from, sorting(runs_.from_labels, order)),
                        permuted(runs_.to, sorting(runs_.to_labels, order)));
  }

  Runs runs_;
  Node& node_;
  Shape entries_;  // Of the target, if they are followed.
  bool allows_zero_ = false, can_gather_ = false;
};

// The last axis of a Reshape, where it merges several and is only multiplied by constant weights. Those axes may take
// any order if the rows of the weights follow, as between the last convolution and the first dense layer of Keras.
struct Features {
  Node* product = nullptr;
  Axes labels;
  Ints sizes;

  bool are_together(const Axes& order) const {
    return !product || without(run_of(order, first_place(order, labels), labels.size()), labels).empty();
  }

  void reorder_weights(const Axes& order) const {
    const Axes moves = sorting(labels, order);
    if (is_ascending(moves)) return;
    const Tensor weights = product->input(1)->constant();
    const bool rows_last = op::Gemm(*product).trans_b();
    Ints dims = sizes, permutation = to_ints(moves);
    for (int64_t& axis : permutation) axis += rows_last ? 1 : 0;
    dims.insert(rows_last ? dims.begin() : dims.end(), weights.dims()[rows_last ? 0 : 1]);
    permutation.insert(rows_last ? permutation.begin() : permutation.end(), rows_last ? 0 : length_of(moves));
    const Tensor reordered = transposed(weights.reshaped(dims), permutation);
    if (!reordered) throw Error("the data of a constant does not match its shape");
    product->set_input(1, Emitter(*product).constant(reordered.reshaped(weights.dims())));
  }
};

// Gives each of the merged axes a label of its own.
Features separate_features(const Survey& survey, Runs& runs) {
  Node* product = survey.node.output()->only_user();
  if (!product || !(product->is(Op::MatMul) || product->is(Op::Gemm)) || !survey.may_round()) return {};
  const Tensor weights = product->input(1) ? product->input(1)->constant() : Tensor();
  if (!weights || weights.rank() != 2 || bit_width(weights.type()) == 0 || product->has_attribute_references())
    return {};
  if (product->input(0) != survey.node.output() || op::Gemm(*product).trans_a()) return {};
  const int label = runs.to_labels.back(), first = position_of(runs.from_labels, label);
  if (first < 0 || position_of(runs.to_labels, label) != length_of(runs.to_labels) - 1) return {};
  // Runs after this one can only be axes of size 1.
  const std::optional<Ints> sizes = constants_of({runs.from.begin() + first, runs.from.end()});
  const int64_t rows = weights.dims()[op::Gemm(*product).trans_b() ? 1 : 0];
  if (!sizes || sizes->size() < 2 || element_count(*sizes) != rows) return {};
  runs.count = label + static_cast<int>(sizes->size());
  runs.from_labels = run_of(runs.from_labels, 0, first) + axis_range(label, runs.count);
  return {product, axis_range(label, runs.count), *sizes};
}

}  // namespace

void cross_squeeze(Survey& survey) { cross_unit_axes(survey, false); }

void cross_unsqueeze(Survey& survey) { cross_unit_axes(survey, true); }

void cross_reshape(Survey& survey) {
  Node& node = survey.node;
  if (survey.rank(node.input(0)) < 1 || survey.rank(node.output()) < 1) return;
  Runs runs = runs_between(survey.shape(node.input(0)), survey.shape(node.output()));
  const Features features = separate_features(survey, runs);
  Crossing& crossing = survey.add(runs.count);
  crossing.reads(node, 0, runs.from_labels);
  crossing.gives(node.output(), runs.to_labels);
  const Value* weights = features.product ? features.product->input(1) : nullptr;
  const Price new_weights{weights && weights->use_count() > 1 ? Costs::of_duplicate(weights->constant()) + 1 : 1};
  const auto target = std::make_shared<const Retargeting>(survey, std::move(runs));
  crossing.price = [=, helper = survey.helper_node()](const Axes& order) -> Offer {
    const std::optional<int> helpers = features.are_together(order) ? target->helpers(order) : std::nullopt;
    if (!helpers) return kRefused;
    return helper * *helpers + (is_ascending(sorting(features.labels, order)) ? Price() : new_weights);
  };
  crossing.rewrite = [=](const Axes& order) {
    target->write(order);
    features.reorder_weights(order);
  };
}

}  // namespace onnxc::core::layout
