// Steps about axes: negative ones (opset 11), axes as inputs (13, 18 and 20), and the meaning of Softmax's (13).
#include <algorithm>
#include <numeric>

#include "passes/expand/expansions.h"
#include "passes/opset/steps.h"

namespace onnxc::core {
namespace {

void count_axis_from_front(Lowering& cx) {
  const int64_t axis = cx.integer("axis");
  if (axis < 0 && cx.subject().attribute("axis"))
    cx.subject().set_attribute({"axis", cx.front_axis(axis, cx.input(0))});
}

void count_axes_from_front(Lowering& cx) {
  Ints axes = cx.integers("axes");
  if (axes.empty()) return;
  const int added = cx.subject().is(Op::Unsqueeze) ? static_cast<int>(axes.size()) : 0;
  for (int64_t& axis : axes) axis = cx.front_axis(axis, cx.input(0), added);
  if (cx.subject().is(Op::Squeeze) || added > 0) std::sort(axes.begin(), axes.end());
  cx.subject().set_attribute({"axes", std::move(axes)});
}

void count_slice_axes_from_front(Lowering& cx) {
  if (!cx.input(3)) return;
  const Ints given = cx.ints_input(3);
  Ints axes = given;
  for (int64_t& axis : axes) axis = cx.front_axis(axis, cx.input(0));
  const Tensor old = cx.known(cx.input(3));
  if (axes != given) cx.subject().set_input(3, cx.constant(Tensor::from_ints(old.type(), old.dims(), axes)));
}

void count_scan_axes_from_front(Lowering& cx) {
  Node& scan = cx.subject();
  const int64_t states = scan.input_count() - cx.integer("num_scan_inputs");
  if (states < 0) refuse("it has fewer inputs than it scans");
  for (const bool of_inputs : {true, false}) {
    const std::string name = of_inputs ? "scan_input_axes" : "scan_output_axes";
    Ints axes = cx.integers(name);
    int position = static_cast<int>(states);
    for (int64_t& axis : axes) {
      const Value* value = of_inputs ? scan.input(position) : scan.output(position);
      axis = value ? cx.front_axis(axis, value) : 0;
      ++position;
    }
    if (!axes.empty()) scan.set_attribute({name, std::move(axes)});
  }
}

void axes_to_input(Lowering& cx) { list_to_input(cx, "axes", 1); }

void axes_to_attribute(Lowering& cx) {
  if (cx.input(1) && cx.ints_input(1).empty()) {
    if (cx.subject().is(Op::Squeeze)) refuse("runtimes disagree on what an empty list of axes means");
    return cx.replace({cx.input(0)});
  }
  list_to_attribute(cx, "axes", 1);
}

void reduced_axes_to_attribute(Lowering& cx) {
  Node& node = cx.subject();
  const bool has_axes = cx.input(1) && !cx.ints_input(1).empty();
  if (!has_axes && cx.integer("noop_with_empty_axes") != 0) {
    // The others still square, take a logarithm and so on, which their definitions spell out.
    if (find_expansion(node.op())) refuse("it cannot reduce no axis there");
    return cx.replace({cx.input(0)});
  }
  if (has_axes) list_to_attribute(cx, "axes", 1);
  keep_inputs(cx, 1);
  node.remove_attribute("noop_with_empty_axes");
}

// The last of several extremes is the first of the reversed axis.
void select_first_index(Lowering& cx) {
  if (cx.integer("select_last_index") == 0) return;
  const int64_t axis = cx.integer("axis");
  Value* reversed = cx.slice(cx.input(0), {{-1}, {INT64_MIN}, {axis}, {-1}});
  Value* index = cx.emit(cx.subject().op(), {reversed}, {{"axis", axis}, {"keepdims", cx.integer("keepdims")}});
  Value* length = cx.gather(cx.sizes(cx.input(0)), cx.int64(cx.front_axis(axis, cx.input(0))), 0);
  cx.replace({cx.sub(cx.sub(length, cx.int64(1)), index)});
}

// The one axis from `first` on whose size may be other than 1; nothing if there are several.
std::optional<int64_t> only_long_axis(const Lowering& cx, int64_t first) {
  if (first == -1) return first;
  if (!cx.fact(cx.input(0)).shape) return std::nullopt;
  std::optional<int64_t> found;
  for (int64_t axis = cx.front_axis(first, cx.input(0)); axis < cx.rank_of(cx.input(0)); ++axis) {
    if (cx.fixed_dim(cx.input(0), axis) == 1) continue;
    if (found) return std::nullopt;
    found = axis;
  }
  return found.value_or(first);
}

// Before opset 13, Softmax, LogSoftmax and Hardmax work on all axes from `axis` on, as one.
void softmax_to_one_axis(Lowering& cx) {
  const int64_t axis = cx.integer("axis");
  const Op op = cx.subject().op();
  Value* data = cx.input(0);
  if (const std::optional<int64_t> only = only_long_axis(cx, axis)) return cx.subject().set_attribute({"axis", *only});
  // Opset 13 has no Reshape that is sure to restore an empty tensor.
  if (cx.target() < 14 && !cx.is_nonempty(data) && op != Op::Hardmax) {
    Ints axes(cx.rank_of(data) - cx.front_axis(axis, data));
    std::iota(axes.begin(), axes.end(), cx.front_axis(axis, data));
    return cx.replace({softmax_over(cx, data, axes, op == Op::LogSoftmax)});
  }
  Value* rows = cx.emit(op, {cx.emit(Op::Flatten, {data}, {{"axis", axis}})}, {{"axis", -1}});
  cx.replace({cx.reshape_to(rows, {cx.sizes(data)})});
}

void softmax_to_trailing_axes(Lowering& cx) {
  Value* data = cx.input(0);
  const int64_t given = cx.integer("axis"), axis = given == -1 ? given : cx.front_axis(given, data);
  if (only_long_axis(cx, axis) == axis) return cx.subject().set_attribute({"axis", axis});
  Ints swap(cx.rank_of(data));
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[axis], swap.back());
  cx.replace({cx.transpose(cx.emit(cx.subject().op(), {cx.transpose(data, swap)}, {{"axis", -1}}), swap)});
}

void dft_axis_to_input(Lowering& cx) {
  cx.subject().set_input(2, cx.int64(cx.integer("axis")));
  cx.subject().remove_attribute("axis");
}

void dft_axis_to_attribute(Lowering& cx) {
  const Ints axis = cx.input(2) ? cx.ints_input(2) : Ints{-2};
  if (axis.size() != 1) refuse("its axis is not one number");
  cx.subject().set_attribute({"axis", cx.front_axis(axis.front(), cx.input(0))});
  keep_inputs(cx, 2);
}

}  // namespace

std::span<const Step> axis_steps() {
  static const std::vector<Step> steps = [] {
    std::vector<Step> all = {
        {Op::ArgMax, 12, nullptr, select_first_index},
        {Op::ArgMin, 12, nullptr, select_first_index},
        {Op::DFT, 20, dft_axis_to_input, dft_axis_to_attribute},
        {Op::Scan, 11, nullptr, count_scan_axes_from_front},
        {Op::Slice, 11, nullptr, count_slice_axes_from_front},
        {Op::MeanVarianceNormalization, 13, nullptr, count_axes_from_front},
    };
    for (const Op op : {Op::ArgMax, Op::ArgMin, Op::Compress, Op::Concat, Op::Flatten, Op::Gather, Op::Split})
      all.push_back({op, 11, nullptr, count_axis_from_front});
    for (const Op op : {Op::Softmax, Op::LogSoftmax, Op::Hardmax}) {
      all.push_back({op, 11, nullptr, count_axis_from_front});
      all.push_back({op, 13, softmax_to_one_axis, softmax_to_trailing_axes});
    }
    for (const Op op : {Op::Squeeze, Op::Unsqueeze}) {
      all.push_back({op, 11, nullptr, count_axes_from_front});
      all.push_back({op, 13, axes_to_input, axes_to_attribute});
    }
    for (const Op op : {Op::ReduceL1, Op::ReduceL2, Op::ReduceLogSum, Op::ReduceLogSumExp, Op::ReduceMax,
                        Op::ReduceMean, Op::ReduceMin, Op::ReduceProd, Op::ReduceSum, Op::ReduceSumSquare}) {
      all.push_back({op, 11, nullptr, count_axes_from_front});
      all.push_back({op, op == Op::ReduceSum ? 13 : 18, axes_to_input, reduced_axes_to_attribute});
    }
    return all;
  }();
  return steps;
}

}  // namespace onnxc::core
