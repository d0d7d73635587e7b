// Operators that move elements in a pattern which depends only on shapes and parameters.
#include <algorithm>

#include "eval/cells.h"
#include "eval/evaluate.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

// Part of a tensor. Parts of a recipe are made at once, since each read of one would compute the whole.
Tensor part_of(const Tensor& x, const Ints& dims, const Ints& strides, int64_t start) {
  if (x.storage()->recipe_depth() > 0) return strided_copy(x, dims, strides, start);
  return deferred_copy(x, dims, strides, start);
}

Tensors transpose_kernel(Call& call) {
  const Tensor& x = call.input(0);
  call.reserve(x.type(), x.dims());
  Ints reversed = counting(x.rank());
  std::reverse(reversed.begin(), reversed.end());
  return {permute(x, call.node.ints_attribute("perm", reversed))};
}

Tensors expand_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Ints dims = broadcast_dims(x.dims(), call.int_list(1));
  call.reserve(x.type(), dims);
  return {broadcast_to(x, dims)};
}

Tensors tile_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Ints repeats = call.int_list(1), source_strides = strides_of(x.dims());
  require(call.opset >= 6 && repeats.size() == x.dims().size());
  Ints dims, split_dims, strides;
  for (int i = 0; i < x.rank(); ++i) {
    dims.push_back(checked_product(repeats[i], x.dims()[i]));
    split_dims.insert(split_dims.end(), {repeats[i], x.dims()[i]});
    strides.insert(strides.end(), {0, source_strides[i]});
  }
  call.reserve(x.type(), dims);
  return {strided_copy(x, split_dims, strides).reshaped(dims)};
}

struct Stepping {
  int64_t start, count, step;
};

Stepping resolve_slice(int64_t start, int64_t end, int64_t step, int64_t dim) {
  require(step != 0);
  if (dim == 0) return {0, 0, 1};
  // The reference runtime reads these ends as "to the far side" even going backwards, which the standard does not.
  require(step > 0 || (end != INT64_MAX && end != INT32_MAX));
  step = std::clamp(step, -dim, dim);
  start = std::clamp<int64_t>(start < 0 ? start + dim : start, 0, step > 0 ? dim : dim - 1);
  end = std::clamp<int64_t>(end < 0 ? end + dim : end, step > 0 ? 0 : -1, step > 0 ? dim : dim - 1);
  const int64_t distance = step > 0 ? end - start : start - end;
  return {start, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1, step};
}

Tensors slice_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(call.opset < 10 || (call.has_input(1) && call.has_input(2)));
  const Ints starts = call.int_list_or_attribute(1, "starts"), ends = call.int_list_or_attribute(2, "ends");
  Ints axes = call.int_list_or_attribute(3, "axes"), steps = call.int_list_or_attribute(4, "steps");
  axes = checked_axes(axes.empty() ? counting(starts.size()) : axes, x.rank());
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size());
  Ints dims = x.dims(), strides = strides_of(dims);
  int64_t start = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Stepping along = resolve_slice(starts[i], ends[i], steps[i], dims[axes[i]]);
    start += along.start * strides[axes[i]];
    dims[axes[i]] = along.count;
    strides[axes[i]] *= along.step;
  }
  call.reserve(x.type(), dims);
  return {part_of(x, dims, strides, start)};
}

Ints split_sizes(const Call& call, int64_t length) {
  const int64_t parts = call.node.output_count();
  Ints sizes = call.int_list_or_attribute(1, "split");
  require(parts > 0 && call.node.int_attribute("num_outputs", parts) == parts);
  if (sizes.empty()) {
    require(length % parts == 0 || call.node.attribute("num_outputs"));
    sizes.assign(parts, (length + parts - 1) / parts);
    sizes.back() = length - sizes.front() * (parts - 1);
  }
  for (const int64_t size : sizes) {
    require(size >= 0 && size <= length);
    length -= size;
  }
  require(length == 0 && sizes.size() == call.node.outputs().size());
  return sizes;
}

Tensors split_kernel(Call& call) {
  Tensor x = call.input(0);
  const int axis = call.axis(x.rank());
  const Ints sizes = split_sizes(call, x.dims()[axis]), strides = strides_of(x.dims());
  call.reserve(x.type(), x.dims());
  if (x.storage()->recipe_depth() > 0) x = Tensor::from_bytes(x.type(), x.dims(), x.bytes());
  Tensors parts;
  Ints dims = x.dims();
  int64_t start = 0;
  for (const int64_t size : sizes) {
    dims[axis] = size;
    parts.push_back(part_of(x, dims, strides, start));
    start += size * strides[axis];
  }
  return parts;
}

Ints concatenated_dims(std::span<const Tensor> parts, int axis) {
  Ints dims = parts[0].dims();
  for (const Tensor& part : parts.subspan(1)) {
    require(part && part.type() == parts[0].type() && part.rank() == parts[0].rank());
    for (int i = 0; i < part.rank(); ++i) require(i == axis || part.dims()[i] == dims[i]);
    dims[axis] += part.dims()[axis];
    require_sane(dims);
  }
  return dims;
}

Tensor join_parts(const Tensors& parts, int axis, const Ints& dims) {
  Assembly result(parts[0].type(), dims);
  const int64_t rows = product(dims, 0, axis), row_length = product(dims, axis);
  int64_t column = 0;
  for (const Tensor& part : parts) {
    if (part.size() == 0) continue;
    const Cells source(part);
    const int64_t length = product(part.dims(), axis);
    for (int64_t row = 0; row < rows; ++row) result.copy(row * row_length + column, source, row * length, length);
    column += length;
  }
  return result.finish();
}

Tensors concat_kernel(Call& call) {
  require(call.opset < 4 || call.node.attribute("axis"));
  const int axis = checked_axis(call.node.int_attribute("axis", 1), call.input(0).rank());
  call.reserve(call.input(0).type(), concatenated_dims(call.inputs, axis));
  return {concatenate(call.inputs, axis)};
}

// Where position `i` of a padded axis reads among `size` kept elements; -1 for the constant.
int64_t pad_source(std::string_view mode, int64_t i, int64_t size) {
  if (i >= 0 && i < size) return i;
  if (mode == "constant") return -1;
  require(size > 0);
  if (mode == "edge") return i < 0 ? 0 : size - 1;
  if (mode == "wrap") return (i % size + size) % size;
  require(mode == "reflect");
  const int64_t period = std::max<int64_t>(2 * size - 2, 1), phase = std::abs(i) % period;
  return phase < size ? phase : period - phase;
}

struct Padding {
  int axis;
  int64_t before, after;
};

// Negative amounts crop, before anything is added.
Tensor pad_axes(Call& call, std::vector<Padding> paddings, std::string_view mode, const Tensor& fill) {
  Tensor x = call.input(0);
  Ints dims = x.dims();
  for (const auto& [axis, before, after] : paddings) {
    require(std::min(before, after) >= -dims[axis] && std::max(before, after) <= INT32_MAX);
    require(dims[axis] + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0) >= 0);
    dims[axis] += before + after;
  }
  call.reserve(x.type(), dims);
  if (product(dims) == 0) return zeros(x.type(), dims);
  // Axes that shrink go first, so that no step is larger than both the operand and the result.
  std::stable_partition(paddings.begin(), paddings.end(), [](const Padding& p) { return p.before + p.after < 0; });
  for (const auto& [axis, before, after] : paddings) {
    if (before == 0 && after == 0) continue;
    const int64_t cropped = std::max<int64_t>(-before, 0);
    const int64_t kept = x.dims()[axis] - cropped + std::min<int64_t>(after, 0);
    Ints positions(dims[axis]);
    for (int64_t i = 0; i < dims[axis]; ++i) {
      const int64_t source = pad_source(mode, i - std::max<int64_t>(before, 0), kept);
      positions[i] = source < 0 ? -1 : source + cropped;
    }
    x = take(x, axis, positions, fill);
  }
  return x.reshaped(dims);
}

Tensors pad_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Ints pads = call.int_list_or_attribute(1, call.opset < 2 ? "paddings" : "pads");
  const Ints axes = call.has_input(3) ? checked_axes(call.int_list(3), x.rank()) : counting(x.rank());
  require(pads.size() == 2 * axes.size());
  std::vector<Padding> paddings;
  for (size_t i = 0; i < axes.size(); ++i)
    paddings.push_back({static_cast<int>(axes[i]), pads[i], pads[axes.size() + i]});
  Tensor fill = call.has_input(2) ? call.input(2) : zeros(x.type(), {});
  if (call.node.attribute("value")) fill = Tensor::scalar(x.type(), float_attribute(call.node, "value"));
  require(fill.type() == x.type() && fill.size() == 1);
  return {pad_axes(call, paddings, string_attribute(call.node, "mode"), fill.reshaped({}))};
}

Tensors center_crop_pad_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Ints sizes = call.int_list(1);
  const Ints axes = checked_axes(call.node.ints_attribute("axes", counting(x.rank())), x.rank());
  require(sizes.size() == axes.size());
  require_sane(sizes);
  std::vector<Padding> paddings;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - x.dims()[axes[i]];
    paddings.push_back({static_cast<int>(axes[i]), growth / 2, growth - growth / 2});
  }
  return {pad_axes(call, paddings, "constant", zeros(x.type(), {}))};
}

// DepthToSpace and SpaceToDepth: a Transpose between two Reshapes.
Tensors block_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t block = int_attribute(call.node, "blocksize"), area = checked_product(block, block);
  const std::string_view mode = string_attribute(call.node, "mode");
  require(x.rank() == 4 && block > 0 && block <= INT16_MAX && (mode == "DCR" || mode == "CRD"));
  call.reserve(x.type(), x.dims());
  const int64_t n = x.dims()[0], c = x.dims()[1], h = x.dims()[2], w = x.dims()[3];
  if (call.node.is(Op::SpaceToDepth)) {
    require(h % block == 0 && w % block == 0);
    const Ints order = mode == "DCR" ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4};
    const Tensor blocks = x.reshaped({n, c, h / block, block, w / block, block});
    return {permute(blocks, order).reshaped({n, c * area, h / block, w / block})};
  }
  require(c % area == 0);
  const Tensor moved = mode == "DCR" ? permute(x.reshaped({n, block, block, c / area, h, w}), {0, 3, 4, 1, 5, 2})
                                     : permute(x.reshaped({n, c / area, block, block, h, w}), {0, 1, 4, 2, 5, 3});
  return {moved.reshaped({n, c / area, h * block, w * block})};
}

Tensors trilu_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() >= 2);
  call.reserve(x.type(), x.dims());
  const int64_t rows = x.dims()[x.rank() - 2], columns = x.dims().back();
  const int64_t diagonal = std::clamp(call.has_input(1) ? call.int_scalar(1) : 0, -rows, columns);
  const bool upper = call.flag("upper");
  const Cells source(x);
  Assembly result(x.type(), x.dims());
  result.clear();
  for (int64_t row = 0; row * columns < x.size(); ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
    const int64_t first = row * columns + (upper ? edge : 0);
    result.copy(first, source, first, upper ? columns - edge : edge);
  }
  return {result.finish()};
}

}  // namespace

Tensor concatenate(std::span<const Tensor> parts, int64_t axis) {
  require(!parts.empty());
  const int along = checked_axis(axis, parts[0].rank());
  const Ints dims = concatenated_dims(parts, along);
  return deferred(parts[0].type(), dims, parts,
                  [held = Tensors(parts.begin(), parts.end()), along, dims] { return join_parts(held, along, dims); });
}

KernelTable movement_kernels() {
  return {
      {Op::Transpose, transpose_kernel},
      {Op::Expand, expand_kernel},
      {Op::Tile, tile_kernel},
      {Op::Slice, slice_kernel},
      {Op::Split, split_kernel},
      {Op::Concat, concat_kernel},
      {Op::Pad, pad_kernel},
      {Op::CenterCropPad, center_crop_pad_kernel},
      {Op::DepthToSpace, block_kernel},
      {Op::SpaceToDepth, block_kernel},
      {Op::Trilu, trilu_kernel},
  };
}

}  // namespace onnxc::core::eval
