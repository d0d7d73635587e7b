// Follows a freed axis through nodes that stack whole copies of it, and repairs those that take the stack apart.
#include <algorithm>
#include <numeric>

#include "edit/dynamic/trace.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// An axis as a number of layers that each have the size of `layer`, which starts with a freed factor.
struct Stack {
  Expr count = 1;
  Factors layer;
};

Stack stack_of(const Trace& trace, const Value* value, int axis) {
  Stack stack;
  for (const Expr factor : trace.factors(value, axis)) {
    if (stack.layer.empty() && !trace.is_freed(factor)) {
      stack.count = stack.count * factor;
    } else {
      stack.layer.push_back(factor);
    }
  }
  return stack;
}

void note_stack(Trace& trace, const Value* value, Expr count, Factors layer) {
  layer.insert(layer.begin(), count);
  if (value) trace.set_factors(value, product(layer), layer);
}

void follow_concat(Trace& trace, const Node& node, int axis) {
  const Factors layer = stack_of(trace, node.input(0), axis).layer;
  Expr count = 0;
  bool is_stack = !layer.empty(), has_batch = false;
  for (const Value* part : node.inputs()) {
    const Stack stack = stack_of(trace, part, axis);
    is_stack = is_stack && stack.layer == layer;
    has_batch = has_batch || trace.has_batch(stack.layer);
    count = count + stack.count;
  }
  if (is_stack) return note_stack(trace, node.output(), count, layer);
  if (has_batch) trace.refuse("it joins values along an axis in which their samples are not laid out alike");
}

void follow_tile(Trace& trace, const Node& node, const Shape& data) {
  const std::optional<Shape> repeats = trace.fact(node.input(1)).elements;
  if (!repeats || repeats->size() != data.size()) trace.refuse("its repeats are not known before it runs");
  for (int axis = 0; axis < std::ssize(data); ++axis) {
    const Factors own = trace.factors(node.input(0), axis);
    if (trace.is_freed(data[axis] * (*repeats)[axis])) note_stack(trace, node.output(), (*repeats)[axis], own);
  }
}

// Split(x[2*batch], [1, 1]) -> Split(x, [batch, batch])
void repair_split(Trace& trace, Node& node, int axis, Expr size) {
  const Stack stack = stack_of(trace, node.input(0), axis);
  const Expr layer = product(stack.layer), former = trace.former(layer);
  const Ints written = node.ints_attribute("split");
  std::optional<Shape> sizes =
      node.input(1) ? trace.fact(node.input(1)).elements : Shape(written.begin(), written.end());
  if (!sizes) trace.refuse("the sizes of its parts are not known before it runs");
  const bool is_even = sizes->empty();
  if (!trace.is_batch(size) && (is_even || trace.has_freed(sizes))) return;
  if (is_even) sizes->assign(node.outputs().size(), floor_div(trace.former(size), node.output_count()));
  Expr total = 0;
  for (size_t i = 0; i < sizes->size(); ++i) {
    const std::optional<Expr> count = former == 0 ? std::nullopt : exact_div(trace.former((*sizes)[i]), former);
    if (!count || *count == 0) trace.refuse_positions(size);
    (*sizes)[i] = *count * layer;
    total = total + *count;
    note_stack(trace, node.output(static_cast<int>(i)), *count, stack.layer);
  }
  if (total != stack.count) trace.refuse_positions(size);
  if (is_even) return;
  if (node.opset() >= 13) return node.set_input(1, trace.list_of(*sizes));
  if (std::count(sizes->begin(), sizes->end(), sizes->front()) != std::ssize(*sizes))
    trace.refuse("before opset 13, the parts of a Split are either equal or of fixed sizes");
  node.remove_attribute("split");
}

}  // namespace

std::optional<std::pair<Expr, Expr>> range_of_layers(Trace& trace, const Node& slice, int axis, Expr start, Expr end) {
  const Stack stack = stack_of(trace, slice.input(0), axis);
  const Expr layer = product(stack.layer);
  const std::optional<Ints> numbers =
      constants_of({stack.count, trace.former(layer), trace.former(start), trace.former(end)});
  if (!numbers || (*numbers)[0] < 2 || (*numbers)[1] < 1) return std::nullopt;
  const int64_t former = (*numbers)[1], whole = (*numbers)[0] * former;
  const auto clamped = [&](int64_t place) { return std::clamp<int64_t>(place < 0 ? place + whole : place, 0, whole); };
  const int64_t first = clamped((*numbers)[2]), last = clamped((*numbers)[3]);
  if (first % former != 0 || last % former != 0 || first >= last) return std::nullopt;
  note_stack(trace, slice.output(), (last - first) / former, stack.layer);
  return std::pair{layer * (first / former), layer * (last / former)};
}

void repair_stacking(Trace& trace, Node& node) {
  const std::optional<Shape> data = trace.fact(node.input(0)).shape;
  if (!data) return;
  if (node.is(Op::Tile) && (trace.has_freed(data) || trace.has_freed(trace.fact(node.input(1)).elements)))
    return follow_tile(trace, node, *data);
  if (!node.is(Op::Split) && !node.is(Op::Concat)) return;
  const std::optional<int> axis = normalize_axis(int_attribute(node, "axis"), static_cast<int>(data->size()));
  const auto has_rank = [&](const Value* part) { return trace.fact(part).rank() == std::ssize(*data); };
  if (!axis) return;
  if (node.is(Op::Split) && trace.is_freed((*data)[*axis])) repair_split(trace, node, *axis, (*data)[*axis]);
  if (node.is(Op::Concat) && std::all_of(node.inputs().begin(), node.inputs().end(), has_rank))
    follow_concat(trace, node, *axis);
}

}  // namespace onnxc::core
