// Loading, storing and broadcasting elements in the working types.
#include "eval/numbers.h"

#include <algorithm>
#include <cmath>

#include "eval/blocks.h"
#include "eval/kernel.h"
#include "eval/strides.h"
#include "ir/elements.h"

namespace onnxc::core::eval {
namespace {

constexpr int64_t kRunLength = 2048;

template <class T>
void store_numbers(ElemType type, std::byte* data, int64_t first, int64_t count, const T* values, Narrowing narrowing) {
  if (!is_minifloat(type)) return store_elements(type, data, first, count, values);
  const std::vector<float> floats(values, values + count);
  store_elements(type, data, first, count, floats.data(), narrowing);
}

// Reads any part of a tensor as if it had been expanded to `dims`.
template <class T>
class BroadcastReader {
 public:
  BroadcastReader(const Tensor& tensor, Ints dims) : type_(tensor.type()), dims_(std::move(dims)) {
    require(is_numeric(type_));
    if (tensor.size() == product(dims_)) {
      bytes_ = tensor.bytes();
      return;
    }
    values_ = numbers_of<T>(tensor);
    strides_ = broadcast_strides(tensor.dims(), dims_);
    coalesce(dims_, strides_);
  }

  void load(int64_t first, int64_t count, T* out) const {
    if (strides_.empty()) return load_elements(type_, bytes_.view.data(), first, count, out);
    for (const int64_t end = first + count; first < end;) {
      const int64_t length = std::min(end - first, dims_.back() - first % dims_.back());
      const T* row = values_.data() + offset_of(first);
      out = strides_.back() == 0 ? std::fill_n(out, length, *row) : std::copy_n(row, length, out);
      first += length;
    }
  }

 private:
  int64_t offset_of(int64_t element) const {
    int64_t offset = 0;
    for (size_t axis = dims_.size(); axis-- > 0; element /= dims_[axis])
      offset += element % dims_[axis] * strides_[axis];
    return offset;
  }

  ElemType type_;
  Bytes bytes_;            // Of an operand as large as the result.
  std::vector<T> values_;  // Of a smaller one, which alone has strides.
  Ints dims_, strides_;
};

template <class T>
Filler filler_of_runs(ElemType type, const Ints& dims, std::span<const Tensor> operands, RunLoop<T> loop,
                      Narrowing narrowing) {
  require(is_numeric(type));
  std::vector<BroadcastReader<T>> readers;
  for (const Tensor& operand : operands) readers.emplace_back(operand, dims);
  return {[=, readers = std::move(readers), loop = std::move(loop)](int64_t first, int64_t count, std::byte* out) {
    const int64_t longest = std::min(kRunLength, count);
    std::vector<T> runs(3 * longest);
    T* const x = runs.data();
    for (int64_t done = 0; done < count; done += kRunLength) {
      const int64_t length = std::min(kRunLength, count - done);
      for (int64_t i = 0; i < std::ssize(readers); ++i) readers[i].load(first + done, length, x + i * longest);
      loop({x, x + longest, x + 2 * longest, length});
      store_numbers(type, out, done, length, x, narrowing);
    }
  }};
}

template <class T>
Tensor stored_as(ElemType type, Ints dims, std::span<const T> values) {
  require(is_numeric(type) && std::ssize(values) == product(dims));
  return filled(type, std::move(dims), {[&](int64_t first, int64_t count, std::byte* out) {
                  store_numbers(type, out, 0, count, values.data() + first, {});
                }});
}

}  // namespace

template <class T>
std::vector<T> numbers_of(const Tensor& tensor) {
  require(is_numeric(tensor.type()));
  const Bytes bytes = tensor.bytes();
  std::vector<T> numbers(tensor.size());
  load_elements(tensor.type(), bytes.view.data(), 0, tensor.size(), numbers.data());
  return numbers;
}

Tensor tensor_of(ElemType type, Ints dims, std::span<const double> values) {
  return stored_as(type, std::move(dims), values);
}
Tensor tensor_of(ElemType type, Ints dims, std::span<const int64_t> values) {
  return stored_as(type, std::move(dims), values);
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
Tensor map_runs(ElemType type, std::span<const Tensor> operands, const RunLoop<T>& loop, Narrowing narrowing) {
  const Ints dims = broadcast_dims(operands);
  return filled(type, dims, filler_of_runs(type, dims, operands, loop, narrowing));
}

Tensor deferred_runs(ElemType type, const Tensors& operands, const RunLoop<double>& loop) {
  const Ints dims = broadcast_dims(operands);
  return deferred_blocks(type, dims, operands, [=] { return filler_of_runs(type, dims, operands, loop, {}); });
}

template Doubles numbers_of(const Tensor&);
template std::vector<int64_t> numbers_of(const Tensor&);
template Tensor map_runs(ElemType, std::span<const Tensor>, const RunLoop<double>&, Narrowing);
template Tensor map_runs(ElemType, std::span<const Tensor>, const RunLoop<int64_t>&, Narrowing);

}  // namespace onnxc::core::eval
