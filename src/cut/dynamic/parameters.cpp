// Repairs the sizes and positions that a node is given for a freed axis of its data.
#include <algorithm>

#include "cut/dynamic/trace.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Expand(x[batch,1], [2,4]) -> Expand(x, [1,4]), as an entry of 1 keeps the axis.
void repair_expand(Trace& trace, Node& node, const Shape& data) {
  std::optional<Shape> target = trace.fact(node.input(1)).elements;
  if (!target) return;
  bool changed = false;
  for (size_t back = 1; back <= std::min(data.size(), target->size()); ++back) {
    const Expr size = data[data.size() - back];
    Expr& entry = (*target)[target->size() - back];
    if (entry == 1 || !trace.is_freed(size) || entry != trace.former(size)) continue;
    entry = 1;
    changed = true;
  }
  if (changed) node.set_input(1, trace.list_of(*target));
}

// An axis that was not resized still is not.
void repair_resize(Trace& trace, Node& node, const Shape& data) {
  std::optional<Shape> sizes = trace.fact(node.input(3)).elements;
  if (!sizes) return;
  const Ints axes = node.ints_attribute("axes");
  bool changed = false;
  for (size_t i = 0; i < sizes->size(); ++i) {
    const auto axis =
        normalize_axis(i < axes.size() ? axes[i] : static_cast<int64_t>(i), static_cast<int>(data.size()));
    if (!axis || !trace.is_freed(data[*axis]) || (*sizes)[i] != trace.former(data[*axis])) continue;
    (*sizes)[i] = data[*axis];
    changed = true;
  }
  if (changed) node.set_input(3, trace.list_of(*sizes));
}

[[noreturn]] void refuse_positions(const Trace& trace, Expr size) {
  trace.refuse(cat("it takes fixed positions along an axis of size ", to_string(size),
                   ", and nothing tells how they depend on that size"));
}

// A slice that ran to the end still does.
void repair_slice(Trace& trace, Node& node, const Shape& data) {
  std::optional<SliceParameters> slice = slice_of(node);
  if (!slice) return;
  const Ints written = slice->ends;
  for (size_t i = 0; i < slice->axes.size(); ++i) {
    const std::optional<int> axis = normalize_axis(slice->axes[i], static_cast<int>(data.size()));
    if (!axis || !trace.is_freed(data[*axis])) continue;
    const int64_t start = slice->starts[i], step = slice->steps[i];
    int64_t& end = slice->ends[i];
    const bool starts_freely = start < step || step < 0;
    if (end == trace.former(data[*axis]) && starts_freely && step > 0) end = INT64_MAX;
    const bool is_first = start == 0 && end == 1;
    if (end > 0 && !is_first && proved_less_equal(end, trace.former(data[*axis]))) refuse_positions(trace, data[*axis]);
  }
  if (slice->ends == written) return;
  if (!node.input(2)) return node.set_attribute({"ends", slice->ends});
  const Ints& ends = slice->ends;
  const ElemType type = trace.fact(node.input(2)).elem;
  for (int64_t& end : slice->ends) end = type == ElemType::int32 ? std::min<int64_t>(end, INT32_MAX) : end;
  node.set_input(2, trace.constant(Tensor::from_ints(type, {std::ssize(ends)}, ends)));
}

// The first position, and those counted from the end, mean the same at any size.
void check_gather(const Trace& trace, const Node& node, const Shape& data) {
  const std::optional<int> axis = normalize_axis(node.int_attribute("axis", 0), static_cast<int>(data.size()));
  if (!axis || !trace.is_freed(data[*axis])) return;
  const Ints indices = constant_ints(node.input(1)).value_or(Ints());
  if (std::any_of(indices.begin(), indices.end(), [](int64_t index) { return index > 0; })) {
    refuse_positions(trace, data[*axis]);
  }
}

void check_coordinates(const Trace& trace, const Node& node, const Shape& data) {
  const Tensor indices = node.input(1) ? node.input(1)->constant() : Tensor();
  if (!indices || indices.rank() == 0) return;
  const int64_t indexed = node.int_attribute("batch_dims", 0) + indices.dims().back();
  for (int64_t axis = 0; axis < std::min<int64_t>(indexed, std::ssize(data)); ++axis) {
    if (trace.is_freed(data[axis])) refuse_positions(trace, data[axis]);
  }
}

}  // namespace

void repair_parameters(Trace& trace, Node& node) {
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape data = *trace.fact(node.input(0)).shape;
  switch (node.op()) {
    case Op::Expand:
      return repair_expand(trace, node, data);
    case Op::Resize:
      return repair_resize(trace, node, data);
    case Op::Slice:
      return repair_slice(trace, node, data);
    case Op::Gather:
      return check_gather(trace, node, data);
    case Op::GatherND:
    case Op::ScatterND:
      return check_coordinates(trace, node, data);
    default:
      return;
  }
}

}  // namespace onnxc::core
