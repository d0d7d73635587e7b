// Operators that move elements to or from positions held in a tensor.
#include <algorithm>
#include <utility>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

const Tensor& index_input(const Call& call) {
  require(is_signed_integer(call.input(1).type()));
  return call.input(1);
}

Tensors gather_kernel(Call& call) {
  const Tensor &x = call.input(0), &indices = index_input(call);
  const int axis = call.axis(x.rank());
  Ints dims = x.dims();
  dims.insert(dims.erase(dims.begin() + axis), indices.dims().begin(), indices.dims().end());
  call.reserve(x.type(), dims);
  Ints positions = indices.to_ints();
  for (int64_t& position : positions) position = checked_index(position, x.dims()[axis]);
  return {take(x, axis, positions).reshaped(dims)};
}

// The element of the data that each index of GatherElements or ScatterElements names.
Ints element_offsets(const Call& call) {
  const Tensor &x = call.input(0), &indices = index_input(call);
  const int axis = call.axis(x.rank());
  require(indices.rank() == x.rank());
  for (int i = 0; i < x.rank(); ++i) require(i == axis || indices.dims()[i] <= x.dims()[i]);
  Ints strides = strides_of(x.dims()), offsets = indices.to_ints();
  const int64_t axis_stride = std::exchange(strides[axis], 0);
  Odometer at(indices.dims(), {strides});
  for (int64_t& offset : offsets) {
    offset = at.offset() + checked_index(offset, x.dims()[axis]) * axis_stride;
    at.advance();
  }
  return offsets;
}

Tensors gather_elements_kernel(Call& call) {
  call.reserve(call.input(0).type(), call.input(1).dims());
  return {take_flat(call.input(0), element_offsets(call), call.input(1).dims())};
}

// What the index tuples of GatherND or ScatterND select, seeing the data as a list of equal slices.
struct Selection {
  Ints slices;
  int64_t slice_size;
  Ints dims;  // Of the selected slices together.
};

Selection select_slices(const Tensor& x, const Tensor& indices, int64_t batch_rank) {
  require(batch_rank >= 0 && batch_rank < indices.rank());
  const int64_t depth = indices.dims().back();
  require(depth >= 1 && batch_rank + depth <= x.rank());
  require(std::equal(x.dims().begin(), x.dims().begin() + batch_rank, indices.dims().begin()));
  Selection selection{{}, product(x.dims(), batch_rank + depth), indices.dims()};
  selection.dims.pop_back();
  const int64_t per_batch = product(selection.dims, batch_rank);
  selection.dims.insert(selection.dims.end(), x.dims().begin() + batch_rank + depth, x.dims().end());
  const Ints tuples = indices.to_ints();
  for (int64_t tuple = 0; tuple * depth < indices.size(); ++tuple) {
    int64_t slice = tuple / per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t dim = x.dims()[batch_rank + i];
      slice = slice * dim + checked_index(tuples[tuple * depth + i], dim);
    }
    selection.slices.push_back(slice);
  }
  return selection;
}

Tensors gather_nd_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Selection selection = select_slices(x, index_input(call), int_attribute(call.node, "batch_dims"));
  call.reserve(x.type(), selection.dims);
  if (selection.slice_size == 0) return {zeros(x.type(), selection.dims)};
  const Tensor slices = x.reshaped({x.size() / selection.slice_size, selection.slice_size});
  return {take(slices, 0, selection.slices).reshaped(selection.dims)};
}

// Later updates win, as in the reference runtime on one thread.
Tensor scatter_over(const Tensor& x, const Tensor& updates, const Selection& selection) {
  Assembly result(x.type(), x.dims());
  result.copy(0, Cells(x), 0, x.size());
  const Cells source(updates);
  const int64_t size = selection.slice_size;
  for (size_t i = 0; i < selection.slices.size(); ++i) result.copy(selection.slices[i] * size, source, i * size, size);
  return result.finish();
}

template <class T>
Tensor scatter_into(const Tensor& x, const Tensor& updates, const Selection& selection, Op op) {
  const Combiner<T> combiner = combiner_for<T>(op, x.type());
  std::vector<T> values = numbers_of<T>(x);
  const std::vector<T> changes = numbers_of<T>(updates);
  auto change = changes.begin();
  for (const int64_t slice : selection.slices) {
    for (int64_t i = 0; i < selection.slice_size; ++i) {
      T& value = values[slice * selection.slice_size + i];
      value = combiner(value, *change++);
      if constexpr (std::is_same_v<T, double>) value = round_to(x.type(), value);
    }
  }
  return tensor_of(x.type(), x.dims(), values);
}

Tensors scatter_kernel(Call& call) {
  const Tensor &x = call.input(0), &updates = call.input(2);
  call.reserve(x.type(), x.dims());
  const Selection selection = call.node.is(Op::ScatterND) ? select_slices(x, index_input(call), 0)
                                                          : Selection{element_offsets(call), 1, call.input(1).dims()};
  require(updates.type() == x.type() && updates.dims() == selection.dims);
  const std::string_view reduction = string_attribute(call.node, "reduction");
  if (reduction == "none" || call.node.is(Op::Scatter)) return {scatter_over(x, updates, selection)};
  require(reduction == "add" || reduction == "mul" || reduction == "min" || reduction == "max");
  const Op op = reduction == "add" ? Op::Add : reduction == "mul" ? Op::Mul : reduction == "min" ? Op::Min : Op::Max;
  return {(is_float(x.type()) ? scatter_into<double> : scatter_into<int64_t>)(x, updates, selection, op)};
}

Ints nonzero_positions(const Tensor& tensor) {
  const Tensor truths = convert(tensor, ElemType::boolean);
  const Cells cells(truths);
  Ints positions;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (*cells.at(i) != std::byte{0}) positions.push_back(i);
  }
  return positions;
}

Tensors compress_kernel(Call& call) {
  const Tensor x = call.node.attribute("axis") ? call.input(0) : call.input(0).reshaped({call.input(0).size()});
  const int axis = call.axis(x.rank());
  require(call.input(1).rank() == 1);
  const Ints positions = nonzero_positions(call.input(1));
  require(positions.empty() || positions.back() < x.dims()[axis]);
  Ints dims = x.dims();
  dims[axis] = static_cast<int64_t>(positions.size());
  call.reserve(x.type(), dims);
  return {take(x, axis, positions)};
}

Tensors nonzero_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() > 0);  // For a scalar the reference runtime gives one row and the standard none.
  Ints offsets = nonzero_positions(x);
  const auto count = static_cast<int64_t>(offsets.size());
  call.reserve(ElemType::int64, {x.rank(), count});
  Ints coordinates(x.rank() * count);
  for (int axis = x.rank(); axis-- > 0;) {
    for (int64_t i = 0; i < count; ++i) {
      coordinates[axis * count + i] = offsets[i] % x.dims()[axis];
      offsets[i] /= x.dims()[axis];
    }
  }
  return {tensor_of(ElemType::int64, {x.rank(), count}, coordinates)};
}

Tensors reverse_sequence_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const int64_t time = int_attribute(call.node, "time_axis"), batch = int_attribute(call.node, "batch_axis");
  require(x.rank() >= 2 && (time == 0 || time == 1) && batch == 1 - time);
  const Ints lengths = call.int_list(1);
  require(static_cast<int64_t>(lengths.size()) == x.dims()[batch]);
  call.reserve(x.type(), x.dims());
  const Ints grid{x.dims()[0], x.dims()[1]}, strides = strides_of(grid);
  Ints rows;
  for (Odometer at(grid, {strides}); !at.done(); at.advance()) {
    const int64_t step = at.position()[time], length = lengths[at.position()[batch]];
    require(length >= 0 && length <= grid[time]);
    rows.push_back(at.offset() + (step < length ? length - 1 - 2 * step : 0) * strides[time]);
  }
  return {take(x.reshaped({product(grid), product(x.dims(), 2)}), 0, rows).reshaped(x.dims())};
}

}  // namespace

KernelTable indexing_kernels() {
  return {
      {Op::Gather, gather_kernel},
      {Op::GatherElements, gather_elements_kernel},
      {Op::GatherND, gather_nd_kernel},
      {Op::Scatter, scatter_kernel},
      {Op::ScatterElements, scatter_kernel},
      {Op::ScatterND, scatter_kernel},
      {Op::Compress, compress_kernel},
      {Op::NonZero, nonzero_kernel},
      {Op::ReverseSequence, reverse_sequence_kernel},
  };
}

}  // namespace onnxc::core::eval
