// Tensor: an immutable constant whose bytes may still be on disk, or not yet computed.
//
// Copies share storage and keep its file mapped, so a Tensor may outlive its Model. Asking for the type or shape never
// reads the data. Any number of threads may read one Tensor.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/elem_type.h"
#include "ir/extras.h"
#include "support/small_vector.h"

namespace onnxc::core {

using Ints = SmallVector<int64_t, 4>;

// Bytes laid out as raw_data, valid while this object lives. They can start at any address: use memcpy, not a cast.
struct Bytes {
  std::span<const std::byte> view;
  std::shared_ptr<const void> owner;
};

// Where a tensor's elements are. The file formats add their own kinds, so as to write a tensor back as it came.
class TensorStorage {
 public:
  virtual ~TensorStorage() = default;
  // Throws Error if the data cannot be had. Large results are not cached, so that peak memory stays near one tensor.
  virtual Bytes read() const = 0;
  virtual const std::vector<std::string>& strings() const;
  // How many computations read() runs, one feeding the next; 0 for data that exists.
  virtual int recipe_depth() const { return 0; }
};

// The product of `dims`; nothing if one is negative or the product overflows.
std::optional<int64_t> element_count(std::span<const int64_t> dims);

class Tensor {
 public:
  Tensor() = default;  // No tensor: false in a condition.
  // `label` is the name that a tensor inside an attribute may have; an initializer is named by its Value.
  Tensor(ElemType type, Ints dims, std::shared_ptr<const TensorStorage> storage, Extras extras = {},
         std::string label = {});

  static Tensor from_bytes(ElemType type, Ints dims, Bytes bytes);
  static Tensor from_bytes(ElemType type, Ints dims, std::vector<std::byte> bytes);
  // These convert to any real, integer or boolean `type`, as Cast does.
  static Tensor from_ints(ElemType type, Ints dims, std::span<const int64_t> values);
  static Tensor from_doubles(ElemType type, Ints dims, std::span<const double> values);
  static Tensor from_strings(Ints dims, std::vector<std::string> values);
  static Tensor int64_list(std::span<const int64_t> values);
  static Tensor int64_scalar(int64_t value);
  static Tensor scalar(ElemType type, double value);

  explicit operator bool() const { return body_ != nullptr; }
  ElemType type() const { return body_->type; }
  const Ints& dims() const { return body_->dims; }
  int rank() const { return static_cast<int>(body_->dims.size()); }
  int64_t size() const { return body_->size; }  // In elements; 0 if the dims are invalid.
  int64_t byte_size() const;                    // As raw data; for strings, their total length.
  const Extras& extras() const { return body_->extras; }
  const std::string& label() const { return body_->label; }
  const std::shared_ptr<const TensorStorage>& storage() const { return body_->storage; }

  // The readers throw Error if the stored data does not match the shape.
  Bytes bytes() const;
  const std::vector<std::string>& strings() const;
  Ints to_ints() const;                    // Of an integer or boolean tensor; uint64 wraps.
  std::vector<double> to_doubles() const;  // Of a real, integer or boolean tensor.

  bool is_deferred() const { return body_->is_deferred; }  // Whether reading it computes it.
  bool is_copy_of(const Tensor& other) const { return body_ == other.body_; }
  // The same storage under other dims with the same element count.
  Tensor reshaped(Ints dims) const;

 private:
  friend uint64_t sample_hash(const Tensor& tensor);
  struct Body {
    Body(ElemType type, Ints dims, std::shared_ptr<const TensorStorage> storage, Extras extras, std::string label);
    ElemType type;
    bool is_deferred;
    mutable std::atomic<uint64_t> sample_hash = 0;  // 0 until it is asked for.
    int64_t size;
    Ints dims;
    std::shared_ptr<const TensorStorage> storage;
    Extras extras;
    std::string label;
  };
  std::shared_ptr<const Body> body_;
};

// Equal type, shape and bits. Compares a sample first, so different weights are told apart without reading them whole.
bool identical(const Tensor& a, const Tensor& b);
// Equal for identical tensors. Reads only a sample of a large one.
uint64_t sample_hash(const Tensor& tensor);

struct SparseTensor {
  Tensor values, indices;
  Ints dims;
  Extras extras;
};

}  // namespace onnxc::core
