// Arithmetic on concrete shapes, and walking several strided views in step.
#pragma once

#include "eval/kernel.h"

namespace onnxc::core::eval {

// The product of dims[first, last). The dims have passed require_sane().
int64_t product(const Ints& dims, size_t first = 0, size_t last = SIZE_MAX);
Ints strides_of(const Ints& dims);
Ints broadcast_dims(const Ints& a, const Ints& b);
Ints broadcast_dims(std::span<const Tensor> tensors);
// Strides that read a tensor of `dims` as one of `target`. Declines if it does not broadcast to that.
Ints broadcast_strides(const Ints& dims, const Ints& target);
// Drops axes of size 1 and merges neighbours that one stride can walk. At least one axis remains.
void coalesce(Ints& dims, Ints& strides);
// `count` numbers that ascend from `first`.
Ints counting(size_t count, int64_t first = 0);
// The dims under which a list of `size` lies along `axis` of a tensor of `rank`.
Ints dims_along(int axis, int rank, int64_t size);

// A tensor seen as [outer, length, inner] around one axis. A lane is the elements that differ only on that axis.
struct Lanes {
  Lanes(const Ints& dims, int axis)
      : outer(product(dims, 0, axis)), length(dims[axis]), inner(product(dims, axis + 1)) {}
  Lanes(int64_t outer, int64_t length, int64_t inner) : outer(outer), length(length), inner(inner) {}
  int64_t count() const { return outer * inner; }
  int64_t start(int64_t lane) const { return lane / inner * length * inner + lane % inner; }

  int64_t outer, length, inner;
};

// Visits the positions of `dims` in row-major order, keeping one offset for each list of strides.
class Odometer {
 public:
  Odometer(Ints dims, std::vector<Ints> strides);
  bool done() const { return done_; }
  const Ints& position() const { return position_; }
  int64_t offset(size_t view = 0) const { return offsets_[view]; }
  void advance();

 private:
  Ints dims_, position_, offsets_;
  std::vector<Ints> strides_;
  bool done_;
};

}  // namespace onnxc::core::eval
