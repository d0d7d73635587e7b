// Loading, storing and broadcasting elements in the working types.
#include "eval/numbers.h"

#include <algorithm>
#include <cmath>

#include "eval/cells.h"
#include "eval/strides.h"
#include "ir/elements.h"

namespace onnxc::core::eval {
namespace {

constexpr int64_t kRunLength = 2048;

// A tensor of numbers, written from front to back.
class NumberWriter {
 public:
  NumberWriter(ElemType type, int64_t count, Narrowing narrowing)
      : type_(type), narrowing_(narrowing), byte_size_(raw_byte_size(type, count)), data_(allocate_bytes(byte_size_)) {
    require(is_numeric(type));
    if (bit_width(type) <= 8) std::memset(data_.get(), 0, byte_size_);  // Packing reads the byte that it adds to.
  }

  template <class T>
  void append(const T* values, int64_t count) {
    if (is_minifloat(type_)) {
      floats_.assign(values, values + count);
      store_elements(type_, data_.get(), written_, count, floats_.data(), narrowing_);
    } else {
      store_elements(type_, data_.get(), written_, count, values);
    }
    written_ += count;
  }

  Tensor finish(Ints dims) const {
    return Tensor::from_bytes(type_, std::move(dims), Bytes{{data_.get(), static_cast<size_t>(byte_size_)}, data_});
  }

 private:
  ElemType type_;
  Narrowing narrowing_;
  int64_t byte_size_, written_ = 0;
  std::shared_ptr<std::byte[]> data_;
  std::vector<float> floats_;
};

// Reads a tensor from front to back as if it had been expanded to `dims`.
template <class T>
class BroadcastReader {
 public:
  BroadcastReader(const Tensor& tensor, Ints dims)
      : type_(tensor.type()), run_(std::min(kRunLength, product(dims))), rows_({}, {}) {
    require(is_numeric(type_));
    if (tensor.size() == product(dims)) {
      bytes_ = tensor.bytes();
      return;
    }
    values_ = numbers_of<T>(tensor);
    Ints strides = broadcast_strides(tensor.dims(), dims);
    coalesce(dims, strides);
    row_length_ = dims.back();
    repeats_ = strides.back() == 0;
    dims.back() = 1;
    rows_ = Odometer(std::move(dims), {strides});
  }

  T* next(int64_t count) {
    if (values_.empty()) {
      load_elements(type_, bytes_.view.data(), position_, count, run_.data());
      position_ += count;
      return run_.data();
    }
    for (int64_t filled = 0; filled < count;) {
      const int64_t length = std::min(count - filled, row_length_ - position_);
      const T* row = values_.data() + rows_.offset();
      if (repeats_) {
        std::fill_n(run_.data() + filled, length, *row);
      } else {
        std::copy_n(row + position_, length, run_.data() + filled);
      }
      filled += length;
      position_ = position_ + length == row_length_ ? 0 : position_ + length;
      if (position_ == 0) rows_.advance();
    }
    return run_.data();
  }

 private:
  ElemType type_;
  std::vector<T> run_;
  Bytes bytes_;            // Of an operand as large as the result.
  std::vector<T> values_;  // Of a smaller one.
  Odometer rows_;
  int64_t row_length_ = 0, position_ = 0;
  bool repeats_ = false;
};

}  // namespace

template <class T>
std::vector<T> numbers_of(const Tensor& tensor) {
  if constexpr (std::is_same_v<T, double>) {
    return tensor.to_doubles();
  } else {
    return tensor.to_ints();
  }
}

template <class T>
Tensor tensor_of(ElemType type, Ints dims, const std::vector<T>& values) {
  const auto count = static_cast<int64_t>(values.size());
  NumberWriter writer(type, count, {});
  writer.append(values.data(), count);
  return writer.finish(std::move(dims));
}

double round_to(ElemType type, double value) {
  if (type == ElemType::float64) return value;
  const auto single = static_cast<float>(value);
  if (type == ElemType::float16) return from_float16(to_float16(single));
  return is_minifloat(type) ? decode_minifloat(type, encode_minifloat(type, single)) : single;
}

IntegerRange range_of(ElemType integer_type) {
  const double count = std::ldexp(1.0, bit_width(integer_type));
  return is_signed_integer(integer_type) ? IntegerRange{-count / 2, count / 2 - 1} : IntegerRange{0, count - 1};
}

bool fits(ElemType integer_type, double value) {
  const IntegerRange range = range_of(integer_type);
  // At 64 bits `highest` has been rounded up to a power of two, which adding 1 does not change.
  return std::trunc(value) >= range.lowest && value < range.highest + 1;
}

template <class T>
Tensor map_runs(ElemType type, std::span<const Tensor> operands, const std::function<void(const Run<T>&)>& loop,
                Narrowing narrowing) {
  const Ints dims = broadcast_dims(operands);
  const int64_t size = product(dims);
  NumberWriter writer(type, size, narrowing);
  std::vector<BroadcastReader<T>> readers;
  for (const Tensor& operand : operands) readers.emplace_back(operand, dims);
  for (int64_t done = 0; done < size; done += kRunLength) {
    const int64_t count = std::min(kRunLength, size - done);
    const Run<T> run{readers[0].next(count), readers.size() > 1 ? readers[1].next(count) : nullptr,
                     readers.size() > 2 ? readers[2].next(count) : nullptr, count};
    loop(run);
    writer.append(run.x, count);
  }
  return writer.finish(dims);
}

template Doubles numbers_of(const Tensor&);
template Ints numbers_of(const Tensor&);
template Tensor tensor_of(ElemType, Ints, const Doubles&);
template Tensor tensor_of(ElemType, Ints, const Ints&);
template Tensor map_runs(ElemType, std::span<const Tensor>, const std::function<void(const Run<double>&)>&, Narrowing);
template Tensor map_runs(ElemType, std::span<const Tensor>, const std::function<void(const Run<int64_t>&)>&, Narrowing);

}  // namespace onnxc::core::eval
