// Operators that make a tensor from a few parameters.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

Tensor densify(Call& call, const SparseTensor& sparse) {
  const Tensor &values = sparse.values, &indices = sparse.indices;
  require(values && indices && values.rank() == 1);
  call.reserve(values.type(), sparse.dims);
  const Ints axes = indices.rank() == 1 ? Ints{product(sparse.dims)} : sparse.dims;
  require(indices.size() == checked_product(values.size(), static_cast<int64_t>(axes.size())));
  const Ints coordinates = indices.to_ints();
  const Cells source(values);
  Assembly result(values.type(), sparse.dims);
  result.clear();
  auto coordinate = coordinates.begin();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t offset = 0;
    for (const int64_t dim : axes) offset = offset * dim + checked_index(*coordinate++, dim);
    result.copy(offset, source, i);
  }
  return result.finish();
}

Tensors constant_kernel(Call& call) {
  require(call.node.attributes().size() == 1);
  const Attribute& value = call.node.attributes()[0];
  if (const Tensor dense = dense_tensor_of(value)) return {dense};
  require(value.sparse_tensors().size() == 1);
  return {densify(call, value.sparse_tensors()[0])};
}

Tensors constant_of_shape_kernel(Call& call) {
  const Attribute* attribute = call.node.attribute("value");
  const Tensor value = attribute ? attribute->tensor() : Tensor::scalar(ElemType::float32, 0);
  require(value && value.size() == 1);
  const Ints dims = call.int_list(0);
  call.reserve(value.type(), dims);
  return {broadcast_to(value.reshaped({}), dims)};
}

Tensor integer_range(Call& call, ElemType type) {
  const int64_t start = call.int_scalar(0), limit = call.int_scalar(1), delta = call.int_scalar(2);
  require(delta != 0 && is_signed_integer(type));
  const auto distance = [](int64_t low, int64_t high) {
    return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  };
  const auto [low, high] = delta > 0 ? std::pair(start, limit) : std::pair(limit, start);
  const uint64_t span = low < high ? distance(low, high) : 0, step = delta > 0 ? delta : distance(delta, 0);
  // The reference runtime counts the elements in double.
  require(fits(type, static_cast<double>(span)) && static_cast<double>(span) < kMaxExactInteger);
  require(std::fabs(static_cast<double>(start)) < kMaxExactInteger);
  const auto count = static_cast<int64_t>(span == 0 ? 0 : (span - 1) / step + 1);
  call.reserve(type, {count});
  Ints values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = start + i * delta;
  return tensor_of(type, {count}, values);
}

Tensor real_range(Call& call, ElemType type) {
  const double start = call.scalar(0), limit = call.scalar(1), delta = call.scalar(2);
  require(int_attribute(call.node, "stash_type") == 1 || !is_minifloat(type));
  const ElemType working = is_minifloat(type) ? ElemType::float32 : type;
  const double steps = std::ceil((limit - start) / delta);
  require(std::fabs(steps) < kMaxExactInteger);
  const auto count = static_cast<int64_t>(std::max(steps, 0.0));
  call.reserve(type, {count});
  // The reference runtime, like the operator's function body, adds `delta` again and again, so rounding errors add up.
  Doubles values(count, start);
  for (int64_t i = 1; i < count; ++i) values[i] = round_to(working, values[i - 1] + delta);
  return tensor_of(type, {count}, values);
}

Tensors range_kernel(Call& call) {
  const ElemType type = call.input(0).type();
  require(call.input(1).type() == type && call.input(2).type() == type);
  return {is_float(type) ? real_range(call, type) : integer_range(call, type)};
}

Tensors eye_like_kernel(Call& call) {
  const Ints& dims = call.input(0).dims();
  const ElemType type = call.type_attribute("dtype", call.input(0).type());
  require(dims.size() == 2);
  call.reserve(type, dims);
  const int64_t diagonal = std::clamp(int_attribute(call.node, "k"), -dims[0], dims[1]);
  const Cells one(Tensor::scalar(type, 1));
  Assembly result(type, dims);
  result.clear();
  for (int64_t row = std::max<int64_t>(-diagonal, 0); row < std::min(dims[0], dims[1] - diagonal); ++row)
    result.copy(row * dims[1] + row + diagonal, one, 0);
  return {result.finish()};
}

// Indices and depth may be floats, which stand for their whole part.
Ints whole_numbers(const Tensor& tensor) {
  if (is_float(tensor.type())) {
    for (const double x : tensor.to_doubles()) require(x >= 0 || x == std::trunc(x));
  }
  return convert(tensor, ElemType::int64).to_ints();
}

Tensors one_hot_kernel(Call& call) {
  const Tensor &indices = call.input(0), &values = call.input(2);
  require(call.input(1).size() == 1 && values.size() == 2);
  const int64_t depth = whole_numbers(call.input(1))[0];
  const int axis = call.axis(indices.rank() + 1);
  require(depth > 0);
  Ints dims = indices.dims();
  dims.insert(dims.begin() + axis, depth);
  call.reserve(values.type(), dims);
  const Lanes lanes(dims, axis);
  const Ints hot = whole_numbers(indices);
  Ints choices(product(dims));
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    require(hot[lane] >= 0 || call.opset >= 11);
    if (hot[lane] >= -depth && hot[lane] < depth)
      choices[lanes.start(lane) + checked_index(hot[lane], depth) * lanes.inner] = 1;
  }
  return {take_flat(values, choices, dims)};
}

// a0 - a1 cos(t) + a2 cos(2t) over one period.
Tensors cosine_window(Call& call, double a0, double a1, double a2) {
  const int64_t size = call.int_scalar(0);
  const ElemType type = call.type_attribute("output_datatype");
  call.reserve(type, {size});
  const int64_t period = call.flag("periodic") ? size : size - 1;
  require(is_float(type) && (period > 0 || size == 0));
  Doubles values(size);
  for (int64_t i = 0; i < size; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
    values[i] = a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle);
  }
  return {tensor_of(type, {size}, values)};
}

Tensors hann_kernel(Call& call) { return cosine_window(call, 0.5, 0.5, 0); }
Tensors blackman_kernel(Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }
Tensors hamming_kernel(Call& call) {
  if (call.opset < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, float_attribute(call.node, "alpha"), float_attribute(call.node, "beta"), 0);
}

}  // namespace

KernelTable generator_kernels() {
  return {
      {Op::Constant, constant_kernel},
      {Op::ConstantOfShape, constant_of_shape_kernel},
      {Op::Range, range_kernel},
      {Op::EyeLike, eye_like_kernel},
      {Op::OneHot, one_hot_kernel},
      {Op::HannWindow, hann_kernel, Exact::never},
      {Op::HammingWindow, hamming_kernel, Exact::never},
      {Op::BlackmanWindow, blackman_kernel, Exact::never},
  };
}

}  // namespace onnxc::core::eval
