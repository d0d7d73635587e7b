// Repairs the positions that a node takes along a freed axis of its data, where they follow one pattern for all
// samples.
#include <algorithm>

#include "edit/dynamic/trace.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

[[noreturn]] void refuse_positions(const Trace& trace, Expr size) {
  trace.refuse(cat("it takes fixed positions along an axis of size ", to_string(size),
                   ", and nothing tells how they depend on that size"));
}

// A slice that ran to the end still does.
void repair_slice(Trace& trace, Node& node, const Shape& data) {
  std::optional<SliceParameters> slice = op::Slice(node).parameters();
  if (!slice) return;
  const Ints written = slice->ends;
  for (size_t i = 0; i < slice->axes.size(); ++i) {
    const std::optional<int> axis = normalize_axis(slice->axes[i], static_cast<int>(data.size()));
    if (!axis || !trace.is_freed(data[*axis])) continue;
    const int64_t start = slice->starts[i], step = slice->steps[i];
    int64_t& end = slice->ends[i];
    const bool starts_freely = start < step || step < 0;
    if (end == trace.former(data[*axis]) && starts_freely && step > 0) end = INT64_MAX;
    const bool is_whole = start == 0 && step == 1 && proved_less_equal(trace.former(data[*axis]), end);
    if (!is_whole && trace.factors(node.input(0), *axis).size() > 1) refuse_positions(trace, data[*axis]);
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
  Ints dims = indices.rank() == 0 ? Ints{1} : indices.dims();
  const bool is_batch_major = blocks && blocks->outer == 1 && dims[0] % blocks->former == 0;
  const auto positions =
      is_batch_major ? positions_per_sample(indices.to_ints(), blocks->former, blocks->inner) : std::nullopt;
  if (!positions) refuse_positions(trace, data[axis]);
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

// On an axis of its own, the first position and those counted from the end mean the same at any size.
void repair_gather(Trace& trace, Node& node, const Shape& data) {
  const std::optional<int> axis = normalize_axis(node.int_attribute("axis", 0), static_cast<int>(data.size()));
  const Ints indices = constant_ints(node.input(1)).value_or(Ints());
  if (!axis || !trace.is_freed(data[*axis]) || indices.empty()) return;
  if (trace.factors(node.input(0), *axis).size() > 1)
    return gather_per_sample(trace, node, data, *axis, node.input(1)->constant());
  if (*std::max_element(indices.begin(), indices.end()) > 0) refuse_positions(trace, data[*axis]);
}

// GatherND(x, [[[0, j]], [[1, j]]]) -> GatherND<batch_dims = 1>(x, [[[j]]] for each sample)
bool gather_coordinates_per_sample(Trace& trace, Node& node, Expr batch, const Tensor& indices) {
  Ints dims = indices.dims(), rest;
  const bool is_plain = node.is(Op::GatherND) && node.opset() >= 12 && node.int_attribute("batch_dims", 0) == 0;
  if (!is_plain || dims.size() < 2 || dims.back() < 2 || indices.size() == 0 || trace.former(batch) != dims[0])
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
  const int64_t indexed = node.int_attribute("batch_dims", 0) + indices.dims().back();
  for (int64_t axis = 0; axis < std::min<int64_t>(indexed, std::ssize(data)); ++axis) {
    if (!trace.is_freed(data[axis]) || (axis == 0 && gather_coordinates_per_sample(trace, node, data[0], indices)))
      continue;
    refuse_positions(trace, data[axis]);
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
