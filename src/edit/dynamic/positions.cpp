// Repairs the positions that a node takes along a freed axis of its data, where they follow one pattern for all
// samples.
#include <algorithm>
#include <tuple>

#include "edit/dynamic/trace.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Whether a constant bound of a slice means the same at any size: it is at or next to the front, or counts from the
// back, or lies beyond an end. A larger one may have been computed from the size.
bool is_portable_bound(Expr bound, Expr former, int64_t step) {
  if (!bound.is_constant()) return true;
  const int64_t place = bound.offset();
  if (place < 0) return step < 0 ? former + place != -1 : former + place != 0;
  return place <= 1 || place < step || proved_less(former, place);
}

void set_bounds(Trace& trace, Node& node, int input, const char* attribute, Shape bounds) {
  const std::optional<Ints> numbers = constants_of(bounds);
  if (!node.input(input)) {
    if (!numbers) trace.refuse("before opset 10, the bounds of a Slice are fixed");
    return node.set_attribute({attribute, *numbers});
  }
  const ElemType type = trace.fact(node.input(input)).elem;
  if (type == ElemType::int64) return node.set_input(input, trace.list_of(bounds));
  for (Expr& bound : bounds) bound = bound == INT64_MAX ? INT32_MAX : bound;
  node.set_input(input, trace.cast(trace.list_of(bounds), type));
}

// A slice that ran to the end still does, and one that took whole layers of a stack still does.
void repair_slice(Trace& trace, Node& node, const Shape& data) {
  const auto list = [&](int input, const char* attribute) {
    const Ints written = node.ints_attribute(attribute);
    const std::optional<Shape> entries =
        node.input(input) ? trace.fact(node.input(input)).elements : Shape(written.begin(), written.end());
    if (!entries) trace.refuse(cat("its ", attribute, " are not known before it runs"));
    return *entries;
  };
  const Shape written_starts = list(1, "starts"), written_ends = list(2, "ends");
  const std::optional<Ints> axes = constants_of(list(3, "axes")), steps = constants_of(list(4, "steps"));
  if (!axes || !steps) trace.refuse("its axes and steps are not known before it runs");
  Shape starts = written_starts, ends = written_ends;
  for (size_t i = 0; i < std::min(starts.size(), ends.size()); ++i) {
    const auto axis =
        normalize_axis(i < axes->size() ? (*axes)[i] : static_cast<int64_t>(i), static_cast<int>(data.size()));
    if (!axis || !trace.is_freed(data[*axis])) continue;
    const Expr size = data[*axis], former = trace.former(size);
    const int64_t step = i < steps->size() ? (*steps)[i] : 1;
    const bool is_own = trace.factors(node.input(0), *axis).size() == 1 && !trace.is_batch(size);
    const bool from_front = starts[i].is_constant() && starts[i].offset() >= 0 && starts[i].offset() < step;
    const bool to_back = ends[i] == former || (!is_own && proved_less_equal(former, trace.former(ends[i])));
    if (from_front && to_back && (step == 1 || is_own)) {
      ends[i] = INT64_MAX;
    } else if (const auto range = step == 1 ? range_of_layers(trace, node, *axis, starts[i], ends[i]) : std::nullopt) {
      std::tie(starts[i], ends[i]) = *range;
    } else if (!is_own || !is_portable_bound(starts[i], former, step) || !is_portable_bound(ends[i], former, step)) {
      trace.refuse_positions(size);
    }
  }
  if (starts != written_starts) set_bounds(trace, node, 1, "starts", starts);
  if (ends != written_ends) set_bounds(trace, node, 2, "ends", ends);
}

// The positions of the first of `samples` equal runs, if each further run takes the same ones in its own block of
// `span`.
std::optional<Ints> positions_per_sample(Ints positions, int64_t samples, int64_t span) {
  const size_t run = positions.size() / samples;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] < 0) positions[i] += samples * span;
    const int64_t first = positions[i % run];
    if (first < 0 || first >= span || positions[i] != first + static_cast<int64_t>(i / run) * span) return std::nullopt;
  }
  positions.resize(run);
  return positions;
}

// Gather(x[batch*span], i) -> Reshape(Gather(x[batch, span], i of one sample))
void gather_per_sample(Trace& trace, Node& node, const Shape& data, int axis, const Tensor& indices) {
  const std::optional<Blocks> blocks = trace.blocks(trace.factors(node.input(0), axis));
  Ints dims = indices.dims();
  // A scalar index leaves no axis for the samples.
  const bool is_batch_major = blocks && blocks->outer == 1 && !dims.empty() && dims[0] % blocks->former == 0;
  const auto positions =
      is_batch_major ? positions_per_sample(indices.to_ints(), blocks->former, blocks->inner) : std::nullopt;
  if (!positions) trace.refuse_positions(data[axis]);
  dims[0] /= blocks->former;

  Shape split = data, result = data;
  split[axis] = blocks->inner;
  split.insert(split.begin() + axis, blocks->size);
  result[axis] = blocks->size * dims[0];
  result.insert(result.begin() + axis + 1, dims.begin() + 1, dims.end());
  Value* samples = trace.reshape_to(node.input(0), split);
  Value* taken = trace.gather(samples, trace.constant(Tensor::from_ints(ElemType::int64, dims, *positions)), axis + 1);
  node.set_op(Op::Reshape);
  node.remove_attribute("axis");
  node.set_inputs({taken});
  trace.set_target(node, result);
  trace.set_factors(node.output(), result[axis], dims[0] == 1 ? Factors{blocks->size} : Factors{blocks->size, dims[0]});
}

// On an axis of its own, the first position and those counted from the end mean the same at any size. In a batch they
// would drop the other samples.
void repair_gather(Trace& trace, Node& node, const Shape& data) {
  const std::optional<int> axis = normalize_axis(int_attribute(node, "axis"), static_cast<int>(data.size()));
  const Ints indices = constant_ints(node.input(1)).value_or(Ints());
  if (!axis || !trace.is_freed(data[*axis]) || indices.empty()) return;
  if (trace.factors(node.input(0), *axis).size() > 1)
    return gather_per_sample(trace, node, data, *axis, node.input(1)->constant());
  const auto [lowest, highest] = std::minmax_element(indices.begin(), indices.end());
  if (trace.is_batch(data[*axis]) || *highest > 0 || trace.former(data[*axis]) + *lowest == 0)
    trace.refuse_positions(data[*axis]);
}

// GatherND(x, [[[0, j]], [[1, j]]]) -> GatherND<batch_dims = 1>(x, [[[j]]] for each sample)
bool gather_coordinates_per_sample(Trace& trace, Node& node, Expr batch, const Tensor& indices) {
  Ints dims = indices.dims(), rest;
  const bool is_plain = node.is(Op::GatherND) && node.opset() >= 12 && int_attribute(node, "batch_dims") == 0;
  if (!is_plain || trace.factors(node.input(0), 0).size() > 1 || dims.size() < 2 || dims.back() < 2 ||
      indices.size() == 0 || trace.former(batch) != dims[0])
    return false;
  const Ints all = indices.to_ints();
  const int64_t run = indices.size() / dims[0];
  for (int64_t i = 0; i < indices.size(); ++i) {
    const bool is_sample = i % dims.back() == 0;
    if (all[i] != (is_sample ? i / run : all[i % run])) return false;
    if (!is_sample && i < run) rest.push_back(all[i]);
  }
  Shape target(dims.size(), 1);
  target[0] = batch;
  dims[0] = 1;
  --dims.back();
  node.set_input(1, trace.emit(Op::Expand, {trace.constant(Tensor::from_ints(ElemType::int64, dims, rest)),
                                            trace.list_of(target)}));
  node.set_attribute({"batch_dims", 1});
  return true;
}

void repair_coordinates(Trace& trace, Node& node, const Shape& data) {
  const Tensor indices = node.input(1) ? node.input(1)->constant() : Tensor();
  if (!indices || indices.rank() == 0 || indices.type() != ElemType::int64) return;
  const int64_t indexed = int_attribute(node, "batch_dims") + indices.dims().back();
  for (int64_t axis = 0; axis < std::min<int64_t>(indexed, std::ssize(data)); ++axis) {
    if (!trace.is_freed(data[axis]) || (axis == 0 && gather_coordinates_per_sample(trace, node, data[0], indices)))
      continue;
    trace.refuse_positions(data[axis]);
  }
}

}  // namespace

void repair_positions(Trace& trace, Node& node) {
  if (!trace.has_freed(trace.fact(node.input(0)).shape)) return;
  const Shape data = *trace.fact(node.input(0)).shape;
  if (node.is(Op::Slice)) repair_slice(trace, node, data);
  if (node.is(Op::Gather)) repair_gather(trace, node, data);
  if (node.is(Op::GatherND) || node.is(Op::ScatterND)) repair_coordinates(trace, node, data);
}

}  // namespace onnxc::core
