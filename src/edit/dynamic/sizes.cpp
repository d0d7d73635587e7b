// Repairs the sizes that a node is given for a freed axis of its data.
#include <algorithm>

#include "edit/dynamic/trace.h"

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

}  // namespace

void repair_sizes(Trace& trace, Node& node) {
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape data = *trace.fact(node.input(0)).shape;
  if (node.is(Op::Expand)) repair_expand(trace, node, data);
  if (node.is(Op::Resize)) repair_resize(trace, node, data);
}

}  // namespace onnxc::core
