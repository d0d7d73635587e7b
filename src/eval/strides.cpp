// Strides, broadcasting and the odometer.
#include "eval/strides.h"

#include <algorithm>
#include <numeric>

namespace onnxc::core::eval {

int64_t product(const Ints& dims, size_t first, size_t last) {
  int64_t result = 1;
  for (size_t i = first; i < std::min(last, dims.size()); ++i) result *= dims[i];
  return result;
}

Ints strides_of(const Ints& dims) {
  Ints strides(dims.size(), 1);
  for (size_t i = dims.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * dims[i - 1];
  return strides;
}

Ints broadcast_dims(const Ints& a, const Ints& b) {
  const Ints& shorter = a.size() < b.size() ? a : b;
  Ints dims = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dim = dims[dims.size() - shorter.size() + i];
    if (dim == 1) dim = shorter[i];
    require(shorter[i] == dim || shorter[i] == 1);
  }
  require_sane(dims);
  return dims;
}

Ints broadcast_dims(std::span<const Tensor> tensors) {
  Ints dims;
  for (const Tensor& tensor : tensors) {
    require(static_cast<bool>(tensor));
    dims = broadcast_dims(dims, tensor.dims());
  }
  return dims;
}

Ints broadcast_strides(const Ints& dims, const Ints& target) {
  require(dims.size() <= target.size());
  const size_t added = target.size() - dims.size();
  Ints strides = strides_of(dims);
  for (size_t i = 0; i < dims.size(); ++i) {
    require(dims[i] == 1 || dims[i] == target[added + i]);
    if (dims[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), added, 0);
  return strides;
}

void coalesce(Ints& dims, Ints& strides) {
  size_t kept = 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    if (kept > 0 && strides[kept - 1] == strides[i] * dims[i]) {
      dims[kept - 1] *= dims[i];
    } else {
      dims[kept++] = dims[i];
    }
    strides[kept - 1] = strides[i];
  }
  dims.resize(kept);
  strides.resize(kept);
  if (kept == 0) dims = strides = Ints{1};
}

Ints counting(size_t count, int64_t first) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Ints dims_along(int axis, int rank, int64_t size) {
  Ints dims(rank, 1);
  dims[axis] = size;
  return dims;
}

Odometer::Odometer(Ints dims, std::vector<Ints> strides)
    : dims_(std::move(dims)),
      position_(dims_.size()),
      offsets_(strides.size()),
      strides_(std::move(strides)),
      done_(product(dims_) == 0) {}

void Odometer::advance() {
  for (size_t axis = dims_.size(); axis-- > 0;) {
    const int64_t step = position_[axis] + 1 < dims_[axis] ? 1 : -position_[axis];
    position_[axis] += step;
    for (size_t view = 0; view < offsets_.size(); ++view) offsets_[view] += step * strides_[view][axis];
    if (step == 1) return;
  }
  done_ = true;
}

}  // namespace onnxc::core::eval
