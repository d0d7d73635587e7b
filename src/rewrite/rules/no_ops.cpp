// Nodes that hand their input on unchanged, and outputs that nobody reads.
#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

bool all_equal_to(const std::optional<Ints>& numbers, int64_t wanted) {
  return numbers && std::all_of(numbers->begin(), numbers->end(), [&](int64_t number) { return number == wanted; });
}

// Going forwards, a slice that keeps the length keeps everything.
bool slices_nothing_off(const Rewriter& rw, const Node& slice) {
  if (slice.input(4) && !all_equal_to(constant_ints(slice.input(4)), 1)) return false;
  if (rw.same_shape(slice.input(0), slice.output())) return true;
  const auto parameters = op::Slice(slice).parameters();
  return parameters && all_equal_to(parameters->starts, 0) && all_equal_to(parameters->ends, INT64_MAX);
}

bool gathers_in_order(const Rewriter& rw, const Node& gather) {
  if (const Node* range = rw.producer(gather.input(1), Op::Range)) {
    return constant_scalar(range->input(0)) == 0.0 && constant_scalar(range->input(2)) == 1.0 &&
           rw.same_shape(gather.input(0), gather.output());
  }
  const Tensor indices = gather.input(1)->constant();
  const auto length = constant_dim(rw, gather.input(0), int_attribute(gather, "axis"));
  return indices && indices.rank() == 1 && length == indices.size() && indices.to_ints() == iota(*length);
}

// Scales that differ from 1 resample even where the size stays, and a crop may shift.
bool resizes_by_one(const Rewriter& rw, const Node& resize) {
  const std::string_view mapping = op::Resize(resize).coordinate_mode();
  if (mapping == "tf_crop_and_resize" || mapping == "tf_half_pixel_for_nn") return false;
  if (resize.input(3))
    return !resize.attribute("keep_aspect_ratio_policy") && rw.same_shape(resize.input(0), resize.output());
  const Value* scales = resize.input(op::Resize(resize).scales_index());
  return scales && uniform_value(rw, scales) == 1.0;
}

bool averages_single_elements(const Rewriter& rw, const Node& pool) {
  return rw.may_round() && all_equal_to(pool.ints_attribute("kernel_shape"), 1) &&
         all_equal_to(pool.ints_attribute("strides"), 1) && all_equal_to(pool.ints_attribute("pads"), 0);
}

bool passes_input_through(const Rewriter& rw, const Node& node) {
  const Value* data = node.input(0);
  switch (node.op()) {
    case Op::Identity:
      return true;
    case Op::Cast:
      return rw.type(data) != ElemType::undefined && rw.type(data) == rw.type(node.output());
    case Op::Slice:
      return slices_nothing_off(rw, node);
    case Op::Pad:
      return all_equal_to(node.input(1) ? constant_ints(node.input(1)) : node.ints_attribute("pads"), 0);
    case Op::Tile:
      return all_equal_to(constant_ints(node.input(1)), 1);
    case Op::Gather:
      return gathers_in_order(rw, node);
    case Op::Resize:
      return resizes_by_one(rw, node);
    case Op::AveragePool:
      return averages_single_elements(rw, node);
    case Op::Split:
      return node.output_count() == 1;
    case Op::Concat:
    case Op::Max:
    case Op::Mean:
    case Op::Min:
    case Op::Sum:
      return node.input_count() == 1;
    default:  // These keep the order of the elements, so the same shape means the same tensor.
      return rw.same_shape(data, node.output());
  }
}

// Identity(x), a Cast to x's own type, a Reshape to its own shape... -> x
// Sound: each case above leaves every element where it was.
bool remove_no_ops(Rewriter& rw, Node& node) {
  return passes_input_through(rw, node) && rw.replace(node, node.input(0));
}

// Dropout(x) -> x
// Sound: outside training, or with a ratio of 0, it drops nothing and scales by 1.
bool remove_dropout(Rewriter& rw, Node& dropout) {
  if (!dropout.output() || dropout.output()->is_unused()) return false;
  const bool inference = !dropout.input(2) || constant_scalar(dropout.input(2)) == 0.0;
  if (!inference && constant_scalar(dropout.input(1)) != 0.0) return rw.decline("it may be in training mode");
  return rw.replace(dropout, dropout.input(0));
}

// a last optional output that nobody reads -> left out
// Sound: for these operators, asking for an output does not change the others. It does for MaxPool, where a runtime
// may then treat NaN differently.
bool drop_unread_outputs(Rewriter& rw, Node& node) {
  const int last = node.output_count() - 1;
  if (last < 1 || (node.output(last) && !node.output(last)->is_unused())) return false;
  node.remove_output(last);
  return rw.restructured(node, {});
}

}  // namespace

Rules rules_for_no_ops() {
  return {
      {"remove-no-ops",
       "Removes Identity, and casts, reshapes, slices, pads and the like that change nothing",
       Exactness::bitwise,
       {Op::Identity, Op::Cast, Op::Slice, Op::Pad, Op::Tile, Op::Gather, Op::Resize, Op::AveragePool, Op::Split,
        Op::Concat, Op::Max, Op::Mean, Op::Min, Op::Sum, Op::Reshape, Op::Flatten, Op::Squeeze, Op::Unsqueeze,
        Op::Expand},
       remove_no_ops},
      {"remove-dropout", "Removes Dropout that is not training", Exactness::bitwise, {Op::Dropout}, remove_dropout},
      {"drop-unread-outputs",
       "Leaves out optional outputs that nothing reads",
       Exactness::bitwise,
       {Op::Dropout, Op::LayerNormalization, Op::LSTM, Op::GRU, Op::RNN},
       drop_unread_outputs},
  };
}

}  // namespace onnxc::core
