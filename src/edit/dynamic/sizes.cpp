// Repairs the sizes that a node is given for a freed axis of its data.
#include <algorithm>

#include "edit/dynamic/trace.h"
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

// What the constant `target` stands for, on an axis of the freed size `size`.
Expr followed_size(const Trace& trace, Expr size, int64_t target) {
  const std::optional<int64_t> former = trace.former(size).constant();
  if (former == target) return size;
  if (!former || *former == 0 || target == 0 || trace.is_batch(size)) return target;
  if (const std::optional<Expr> earlier = trace.earlier_size(size, target)) return *earlier;
  if (target % *former == 0) return size * (target / *former);
  if (*former % target == 0) {
    trace.refuse(cat("it shrinks an axis from ", *former, " to ", target,
                     ", and nothing tells whether the factor or the size is meant"));
  }
  return target;
}

// An axis that was not resized still is not, one that was resized to the size of an earlier value still is, as for a
// skip connection, and one that grew by a whole factor still does. Any other size is meant as it stands.
void repair_resize(Trace& trace, Node& node, const Shape& data) {
  const std::optional<Shape> written = trace.fact(node.input(3)).elements;
  if (!written) return;
  const Ints axes = node.ints_attribute("axes");
  const bool stretches = op::Resize(node).stretches();
  Shape sizes = *written;
  for (size_t i = 0; i < sizes.size() && stretches; ++i) {
    const auto axis =
        normalize_axis(i < axes.size() ? axes[i] : static_cast<int64_t>(i), static_cast<int>(data.size()));
    if (axis && trace.is_freed(data[*axis]) && sizes[i].is_constant())
      sizes[i] = followed_size(trace, data[*axis], sizes[i].offset());
  }
  if (sizes != *written) node.set_input(3, trace.list_of(sizes));
}

// Without axes, a Squeeze would also remove a freed axis whenever its size happens to be 1.
void repair_squeeze(Trace& trace, Node& node, const Shape& data) {
  if (op::Squeeze(node).axes() != Ints()) return;
  Ints axes;
  for (int axis = 0; axis < std::ssize(data); ++axis) {
    const Expr former = trace.former(data[axis]);
    if (!former.is_constant()) trace.refuse("it has no axes, and which ones it removes is not known before it runs");
    if (former == 1) axes.push_back(axis);
  }
  if (axes.empty()) {
    node.set_op(Op::Identity);
    node.remove_attribute("axes");
    node.set_inputs({node.input(0)});
  } else if (node.opset() < 13) {
    node.set_attribute({"axes", axes});
  } else {
    node.set_input(1, trace.ints(axes));
  }
}

// Constant lengths that all span the whole sequence say the same as no lengths.
void repair_sequence_lengths(Trace& trace, Node& node, const Shape& data) {
  const std::optional<Ints> lengths = constant_ints(node.input(4));
  const Expr steps = data[flag_attribute(node, "layout") ? 1 : 0];
  const auto is_whole = [&](int64_t length) { return trace.former(steps) == length; };
  if (!lengths || !std::all_of(lengths->begin(), lengths->end(), is_whole)) return;
  node.set_input(4, nullptr);
  node.drop_trailing_omitted_inputs();
}

}  // namespace

void repair_sizes(Trace& trace, Node& node) {
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape data = *trace.fact(node.input(0)).shape;
  if (node.is(Op::Expand)) repair_expand(trace, node, data);
  if (node.is(Op::Resize)) repair_resize(trace, node, data);
  if (node.is(Op::Squeeze)) repair_squeeze(trace, node, data);
  if ((node.is(Op::LSTM) || node.is(Op::GRU) || node.is(Op::RNN)) && data.size() == 3)
    repair_sequence_lengths(trace, node, data);
}

}  // namespace onnxc::core
