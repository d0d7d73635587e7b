// Operators that read or change only a tensor's shape. Their results share the operand's storage.
#include <algorithm>

#include "eval/cells.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

Tensors with_dims(Call& call, Ints dims) {
  const Tensor& x = call.input(0);
  call.reserve(x.type(), dims);
  require(product(dims) == x.size());
  return {x.reshaped(std::move(dims))};
}

Tensors identity_kernel(Call& call) { return with_dims(call, call.input(0).dims()); }

Tensors dropout_kernel(Call& call) {
  const bool training = call.opset < 7 ? !call.flag("is_test") : call.has_input(2) && call.scalar(2) != 0;
  require(!training || (call.has_input(1) && call.scalar(1) == 0));
  Tensors results = identity_kernel(call);
  if (call.node.output_count() > 1) {
    require(call.opset >= 12);  // Earlier, the mask was defined only in training.
    call.reserve(ElemType::boolean, results[0].dims());
    results.push_back(broadcast_to(Tensor::scalar(ElemType::boolean, 1), results[0].dims()));
  }
  return results;
}

Tensors reshape_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(call.has_input(1) || call.node.attribute("shape"));
  Ints dims = call.int_list_or_attribute(1, "shape");
  for (size_t i = 0; i < dims.size() && !call.flag("allowzero"); ++i) {
    if (dims[i] != 0) continue;
    require(i < x.dims().size());
    dims[i] = x.dims()[i];
  }
  if (const auto inferred = std::find(dims.begin(), dims.end(), -1); inferred != dims.end()) {
    *inferred = 1;
    require_sane(dims);
    require(product(dims) != 0);
    *inferred = x.size() / product(dims);
  }
  return with_dims(call, dims);
}

Tensors flatten_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const int axis = int_attribute(call.node, "axis") == x.rank() ? x.rank() : call.axis(x.rank());
  return with_dims(call, {product(x.dims(), 0, axis), product(x.dims(), axis)});
}

Tensors squeeze_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Ints axes = checked_axes(call.int_list_or_attribute(1, "axes"), x.rank());
  Ints dims;
  for (int i = 0; i < x.rank(); ++i) {
    const bool removed = axes.empty() ? x.dims()[i] == 1 : std::count(axes.begin(), axes.end(), i) != 0;
    require(!removed || x.dims()[i] == 1);
    if (!removed) dims.push_back(x.dims()[i]);
  }
  return with_dims(call, dims);
}

Tensors unsqueeze_kernel(Call& call) {
  require(call.has_input(1) || call.node.attribute("axes"));
  Ints dims = call.input(0).dims();
  Ints axes = call.int_list_or_attribute(1, "axes");
  require_sane(Ints(dims.size() + axes.size(), 1));
  axes = checked_axes(axes, static_cast<int>(dims.size() + axes.size()));
  std::sort(axes.begin(), axes.end());
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return with_dims(call, dims);
}

Tensors shape_kernel(Call& call) {
  const Ints& dims = call.input(0).dims();
  const int64_t rank = call.input(0).rank();
  const auto bound = [&](std::string_view name, int64_t fallback) {
    const int64_t value = call.node.int_attribute(name, fallback);
    return std::clamp<int64_t>(value < 0 ? value + rank : value, 0, rank);
  };
  const int64_t start = bound("start", 0), end = std::max(start, bound("end", rank));
  return {Tensor::int64_list(std::span(dims).subspan(start, end - start))};
}

Tensors size_kernel(Call& call) { return {Tensor::int64_scalar(call.input(0).size())}; }

}  // namespace

KernelTable reshape_kernels() {
  return {
      {Op::Identity, identity_kernel}, {Op::Dropout, dropout_kernel}, {Op::Reshape, reshape_kernel},
      {Op::Flatten, flatten_kernel},   {Op::Squeeze, squeeze_kernel}, {Op::Unsqueeze, unsqueeze_kernel},
      {Op::Shape, shape_kernel},       {Op::Size, size_kernel},
  };
}

}  // namespace onnxc::core::eval
