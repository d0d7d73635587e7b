// Operators that rank elements: ArgMin, ArgMax, TopK and Unique. They decline NaNs, which have no place in an order.
#include <algorithm>
#include <bit>
#include <cmath>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

// Integers that compare as the elements do.
Ints sort_keys(const Tensor& tensor) {
  if (!is_float(tensor.type())) {
    Ints keys = tensor.to_ints();
    if (tensor.type() == ElemType::uint64) {
      for (int64_t& key : keys) key ^= INT64_MIN;
    }
    return keys;
  }
  Ints keys;
  for (const double x : tensor.to_doubles()) {
    require(!std::isnan(x));
    const auto magnitude = std::bit_cast<int64_t>(std::fabs(x));
    keys.push_back(x < 0 ? -magnitude : magnitude);
  }
  return keys;
}

// The numbers below `count` in the order that `before` gives them, ties ascending.
Ints ranking(int64_t count, const std::function<bool(int64_t, int64_t)>& before) {
  Ints order = counting(count);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return before(a, b); });
  return order;
}

Tensors arg_extreme_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const int axis = call.axis(x.rank());
  const Lanes lanes(x.dims(), axis);
  Ints dims = x.dims();
  dims[axis] = 1;
  if (!call.flag("keepdims")) dims.erase(dims.begin() + axis);
  call.reserve(ElemType::int64, dims);
  require(lanes.length > 0);
  const bool largest = call.node.is(Op::ArgMax), last = call.flag("select_last_index");
  const Ints keys = sort_keys(x);
  Ints winners(lanes.count());
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    const int64_t* first = keys.data() + lanes.start(lane);
    for (int64_t i = 1; i < lanes.length; ++i) {
      const int64_t key = first[i * lanes.inner], best = first[winners[lane] * lanes.inner];
      if (key == best ? last : (key > best) == largest) winners[lane] = i;
    }
  }
  return {tensor_of(ElemType::int64, dims, winners)};
}

Tensors top_k_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const int axis = call.axis(x.rank());
  const int64_t k = call.opset < 10 ? call.node.int_attribute("k", -1) : call.int_scalar(1);
  require(k <= x.dims()[axis] && (k <= 1 || call.flag("sorted")));  // Otherwise the order is the runtime's.
  Ints dims = x.dims();
  dims[axis] = k;
  call.reserve(x.type(), dims);
  call.reserve(ElemType::int64, dims);
  const Lanes from(x.dims(), axis), to(dims, axis);
  const bool largest = call.flag("largest");
  const Ints keys = sort_keys(x);
  Ints indices(product(dims)), offsets(product(dims));
  for (int64_t lane = 0; lane < from.count() && k > 0; ++lane) {
    const int64_t* first = keys.data() + from.start(lane);
    const Ints order = ranking(from.length, [&](int64_t a, int64_t b) {
      return largest ? first[a * from.inner] > first[b * from.inner] : first[a * from.inner] < first[b * from.inner];
    });
    for (int64_t i = 0; i < k; ++i) {
      indices[to.start(lane) + i * to.inner] = order[i];
      offsets[to.start(lane) + i * to.inner] = from.start(lane) + order[i] * from.inner;
    }
  }
  return {take_flat(x, offsets, dims), tensor_of(ElemType::int64, dims, indices)};
}

// For each slice along `axis`, the first slice that equals it; and those first slices in ascending order of value.
std::pair<Ints, Ints> find_equal_slices(const Tensor& x, int axis) {
  const Lanes lanes(x.dims(), axis);
  const Ints keys = sort_keys(permute(x.reshaped({lanes.outer, lanes.length, lanes.inner}), {1, 0, 2}));
  const auto less = [&](int64_t a, int64_t b) {
    const auto first = keys.begin() + a * lanes.count(), second = keys.begin() + b * lanes.count();
    return std::lexicographical_compare(first, first + lanes.count(), second, second + lanes.count());
  };
  Ints first_equal(lanes.length), distinct;
  for (const int64_t slice : ranking(lanes.length, less)) {
    if (distinct.empty() || less(distinct.back(), slice)) distinct.push_back(slice);
    first_equal[slice] = distinct.back();
  }
  return {first_equal, distinct};
}

Tensors unique_kernel(Call& call) {
  const Tensor x = call.node.attribute("axis") ? call.input(0) : call.input(0).reshaped({call.input(0).size()});
  const int axis = call.axis(x.rank());
  auto [inverse, distinct] = find_equal_slices(x, axis);
  if (!call.flag("sorted")) std::sort(distinct.begin(), distinct.end());
  Ints place(inverse.size()), counts(distinct.size());
  for (size_t i = 0; i < distinct.size(); ++i) place[distinct[i]] = static_cast<int64_t>(i);
  for (int64_t& slice : inverse) {
    slice = place[slice];
    ++counts[slice];
  }
  return {take(x, axis, distinct), Tensor::int64_list(distinct), Tensor::int64_list(inverse),
          Tensor::int64_list(counts)};
}

}  // namespace

KernelTable ordering_kernels() {
  return {
      {Op::ArgMin, arg_extreme_kernel},
      {Op::ArgMax, arg_extreme_kernel},
      {Op::TopK, top_k_kernel},
      {Op::Unique, unique_kernel},
  };
}

}  // namespace onnxc::core::eval
