// Moves elements without looking at them, so that one kernel serves every element type.
//
// A cell is an element in whole bytes: a packed type gets a byte each, and a string is a pointer to it.
#pragma once

#include <cstring>

#include "eval/kernel.h"

namespace onnxc::core::eval {

class Cells {
 public:
  explicit Cells(const Tensor& tensor);
  const std::byte* at(int64_t index) const { return bytes_.view.data() + index * width_; }

 private:
  Tensor tensor_;
  int64_t width_;
  Bytes bytes_;
};

// A result being put together. Every cell must be written, from tensors of its type that outlive it.
class Assembly {
 public:
  Assembly(ElemType type, Ints dims);
  std::byte* at(int64_t index) { return data_.get() + index * width_; }
  void copy(int64_t to, const Cells& source, int64_t from, int64_t count = 1) {
    if (count > 0) std::memcpy(at(to), source.at(from), count * width_);
  }
  // Writes zeros, or empty strings, everywhere.
  void clear();
  Tensor finish() const;

 private:
  ElemType type_;
  Ints dims_;
  int64_t size_, width_;
  std::shared_ptr<std::byte[]> data_;
};

// The view of `tensor` with these dims and strides that starts at element `start`. It must lie inside the tensor.
Tensor strided_copy(const Tensor& tensor, const Ints& dims, Ints strides, int64_t start = 0);
// The same, deferred when large.
Tensor deferred_copy(const Tensor& tensor, const Ints& dims, const Ints& strides, int64_t start = 0);
Tensor broadcast_to(const Tensor& tensor, const Ints& dims);
// Deferred when large.
Tensor permute(const Tensor& tensor, const Ints& permutation);
// The slices at `positions` along `axis`, all in range; -1 takes `fill`, a scalar of the same type.
Tensor take(const Tensor& tensor, int axis, const Ints& positions, const Tensor& fill = {});
// The elements at `offsets` of the flattened tensor, all in range.
Tensor take_flat(const Tensor& tensor, const Ints& offsets, Ints dims);
Tensor zeros(ElemType type, Ints dims);

}  // namespace onnxc::core::eval
