// Tensors held in memory, checked reading of any storage, and comparison.
#include "ir/tensor.h"

#include <algorithm>
#include <utility>

#include "ir/elements.h"
#include "onnxc/error.h"
#include "support/hash.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

class ByteStorage final : public TensorStorage {
 public:
  explicit ByteStorage(Bytes bytes) : bytes_(std::move(bytes)) {}
  Bytes read() const override { return bytes_; }

 private:
  Bytes bytes_;
};

class OwnStorage final : public TensorStorage, public std::enable_shared_from_this<OwnStorage> {
 public:
  explicit OwnStorage(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}
  Bytes read() const override { return {bytes_, shared_from_this()}; }

 private:
  std::vector<std::byte> bytes_;
};

class StringStorage final : public TensorStorage {
 public:
  explicit StringStorage(std::vector<std::string> strings) : strings_(std::move(strings)) {}
  Bytes read() const override { return {}; }
  const std::vector<std::string>& strings() const override { return strings_; }

 private:
  std::vector<std::string> strings_;
};

std::string describe_tensor(const Tensor& tensor) {
  return cat("a ", to_string(tensor.type()), "[", join(tensor.dims(), ","), "] tensor");
}

void require_valid_dims(const Tensor& tensor) {
  if (tensor.size() == 0 && !element_count(tensor.dims()))
    throw Error(cat(describe_tensor(tensor), " has an impossible shape"));
}

template <class T>
Tensor tensor_from_numbers(ElemType type, Ints dims, std::span<const T> values) {
  if (!is_numeric(type)) throw Error(cat("cannot make a ", to_string(type), " tensor from numbers"));
  const auto count = static_cast<int64_t>(values.size());
  std::vector<std::byte> bytes(raw_byte_size(type, count));
  store_elements(type, bytes.data(), 0, count, values.data());
  return Tensor::from_bytes(type, std::move(dims), std::move(bytes));
}

template <class List>
List tensor_to_numbers(const Tensor& tensor) {
  if (!is_numeric(tensor.type())) throw Error(cat(describe_tensor(tensor), " does not hold real numbers"));
  const Bytes bytes = tensor.bytes();
  List values(tensor.size());
  load_elements(tensor.type(), bytes.view.data(), 0, tensor.size(), values.data());
  return values;
}

// A sample is a few windows, the first and last bytes among them. Each costs a page of a mapped file.
constexpr size_t kSampleWindows = 4;
constexpr size_t kSampleWindowBytes = 256;

std::span<const std::byte> sample_window(std::span<const std::byte> bytes, size_t i) {
  if (bytes.size() <= kSampleWindows * kSampleWindowBytes) return bytes;
  return bytes.subspan((bytes.size() - kSampleWindowBytes) * i / (kSampleWindows - 1), kSampleWindowBytes);
}

bool same_bytes(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || a.data() == b.data() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

uint64_t hash_bytes(uint64_t hash, std::span<const std::byte> bytes) {
  return hash_of_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, hash);
}

}  // namespace

const std::vector<std::string>& TensorStorage::strings() const {
  static const std::vector<std::string> kNone;
  return kNone;
}

std::optional<int64_t> element_count(std::span<const int64_t> dims) {
  int64_t count = 1;
  bool empty = false, overflows = false;
  for (const int64_t dim : dims) {
    if (dim < 0) return std::nullopt;
    if (dim == 0) {
      empty = true;
    } else if ((count | dim) > INT32_MAX && count > INT64_MAX / dim) {
      overflows = true;
    } else {
      count *= dim;
    }
  }
  if (empty) return 0;
  return overflows ? std::nullopt : std::optional(count);
}

Tensor::Body::Body(ElemType type, Ints dims, std::shared_ptr<const TensorStorage> storage, Extras extras,
                   std::string label)
    : type(type),
      is_deferred(storage && storage->recipe_depth() > 0),
      size(element_count(dims).value_or(0)),
      dims(std::move(dims)),
      storage(std::move(storage)),
      extras(std::move(extras)),
      label(std::move(label)) {}

Tensor::Tensor(ElemType type, Ints dims, std::shared_ptr<const TensorStorage> storage, Extras extras, std::string label)
    : body_(std::make_shared<const Body>(type, std::move(dims), std::move(storage), std::move(extras),
                                         std::move(label))) {}

Tensor Tensor::from_bytes(ElemType type, Ints dims, Bytes bytes) {
  return {type, std::move(dims), std::make_shared<ByteStorage>(std::move(bytes))};
}

Tensor Tensor::from_bytes(ElemType type, Ints dims, std::vector<std::byte> bytes) {
  return {type, std::move(dims), std::make_shared<OwnStorage>(std::move(bytes))};
}

Tensor Tensor::from_ints(ElemType type, Ints dims, std::span<const int64_t> values) {
  return tensor_from_numbers(type, std::move(dims), values);
}

Tensor Tensor::from_doubles(ElemType type, Ints dims, std::span<const double> values) {
  return tensor_from_numbers(type, std::move(dims), values);
}

Tensor Tensor::from_strings(Ints dims, std::vector<std::string> values) {
  return {ElemType::string, std::move(dims), std::make_shared<StringStorage>(std::move(values))};
}

Tensor Tensor::int64_list(std::span<const int64_t> values) {
  return from_ints(ElemType::int64, {static_cast<int64_t>(values.size())}, values);
}

Tensor Tensor::int64_scalar(int64_t value) { return from_ints(ElemType::int64, {}, {&value, 1}); }

Tensor Tensor::scalar(ElemType type, double value) { return from_doubles(type, {}, {&value, 1}); }

int64_t Tensor::byte_size() const {
  if (type() != ElemType::string) return raw_byte_size(type(), size());
  int64_t total = 0;
  for (const std::string& text : storage()->strings()) total += static_cast<int64_t>(text.size());
  return total;
}

Bytes Tensor::bytes() const {
  require_valid_dims(*this);
  Bytes bytes = storage()->read();
  // The width of a type that is newer than this program is not known.
  if (bit_width(type()) != 0 && std::cmp_not_equal(bytes.view.size(), byte_size()))
    throw Error(cat(describe_tensor(*this), " needs ", counted(byte_size(), "byte"), " but has ", bytes.view.size()));
  return bytes;
}

const std::vector<std::string>& Tensor::strings() const {
  require_valid_dims(*this);
  const std::vector<std::string>& strings = storage()->strings();
  if (std::cmp_not_equal(strings.size(), size()))
    throw Error(cat(describe_tensor(*this), " needs ", counted(size(), "string"), " but has ", strings.size()));
  return strings;
}

Ints Tensor::to_ints() const { return tensor_to_numbers<Ints>(*this); }

std::vector<double> Tensor::to_doubles() const { return tensor_to_numbers<std::vector<double>>(*this); }

Tensor Tensor::reshaped(Ints dims) const { return {type(), std::move(dims), storage()}; }

bool identical(const Tensor& a, const Tensor& b) {
  if (!a || !b) return !a && !b;
  if (a.type() != b.type() || a.dims() != b.dims()) return false;
  if (a.storage() == b.storage()) return true;
  if (a.type() == ElemType::string) return a.strings() == b.strings();
  if (bit_width(a.type()) == 0) return false;
  const Bytes first = a.bytes(), second = b.bytes();
  for (size_t i = 0; i < kSampleWindows && first.view.size() > kSampleWindows * kSampleWindowBytes; ++i) {
    if (!same_bytes(sample_window(first.view, i), sample_window(second.view, i))) return false;
  }
  return same_bytes(first.view, second.view);
}

uint64_t sample_hash(const Tensor& tensor) {
  if (!tensor) return 0;
  std::atomic<uint64_t>& known = tensor.body_->sample_hash;
  if (const uint64_t hash = known.load(std::memory_order_relaxed)) return hash;
  uint64_t hash = hash_bytes(static_cast<uint64_t>(tensor.type()), std::as_bytes(std::span(tensor.dims())));
  if (tensor.type() == ElemType::string) {
    const std::vector<std::string>& strings = tensor.strings();
    for (size_t i = 0; i < strings.size(); i += strings.size() / 64 + 1)
      hash = hash_bytes(hash, std::as_bytes(std::span(strings[i])));
  } else if (bit_width(tensor.type()) != 0) {
    const Bytes bytes = tensor.bytes();
    const size_t windows = bytes.view.size() > kSampleWindows * kSampleWindowBytes ? kSampleWindows : 1;
    for (size_t i = 0; i < windows; ++i) hash = hash_bytes(hash, sample_window(bytes.view, i));
  }
  known.store(hash, std::memory_order_relaxed);
  return hash;
}

}  // namespace onnxc::core
