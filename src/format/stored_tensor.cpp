// Checking and decoding the data of a TensorProto.
#include "format/stored_tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "format/fields.h"
#include "format/sniff.h"
#include "format/tensor_data.h"
#include "ir/elements.h"
#include "support/scan.h"
#include "support/sha1.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Keeps sizes in bits, for the widest type, far from overflow.
constexpr int64_t kMaxStoredElements = int64_t{1} << 55;

WireType entry_type(uint32_t field) {
  if (field == proto::tensor::float_data) return WireType::fixed32;
  if (field == proto::tensor::double_data) return WireType::fixed64;
  return field == proto::tensor::string_data ? WireType::bytes : WireType::varint;
}

bool holds_entries(const Field& field, uint32_t number) {
  return field.tag == bytes_tag(number) || field.tag == wire_tag(number, entry_type(number));
}

bool parse_size(std::string_view text, int64_t& size) { return parse_number(text, size) && size >= 0; }

// Nothing if Fields::varint() would refuse one of them.
std::optional<int64_t> count_varints(std::string_view packed) {
  int64_t count = 0;
  int continued = 0;
  for (const char byte : packed) {
    continued = (byte & 0x80) != 0 ? continued + 1 : 0;
    if (continued == kLongestVarint) return std::nullopt;
    count += continued == 0;
  }
  return continued == 0 ? std::optional(count) : std::nullopt;
}

std::string_view external_entry(std::string_view message, std::string_view key) {
  std::string_view value;
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(proto::tensor::external_data) && find_bytes(field.payload, proto::entry::key) == key) {
      value = find_bytes(field.payload, proto::entry::value);
    }
  }
  return value;
}

}  // namespace

uint32_t typed_field(ElemType type) {
  switch (type) {
    case ElemType::float32:
    case ElemType::complex64:
      return proto::tensor::float_data;
    case ElemType::float64:
    case ElemType::complex128:
      return proto::tensor::double_data;
    case ElemType::int64:
      return proto::tensor::int64_data;
    case ElemType::uint32:
    case ElemType::uint64:
      return proto::tensor::uint64_data;
    case ElemType::string:
      return proto::tensor::string_data;
    default:
      return bit_width(type) > 0 ? proto::tensor::int32_data : 0;
  }
}

int entry_bits(ElemType type) {
  const int bits = bit_width(type);
  if (is_complex(type)) return bits / 2;
  return bits == 2 || bits == 4 ? 8 : bits;
}

int64_t entry_count(ElemType type, int64_t elements) {
  const int bits = entry_bits(type);
  return bits == 0 ? elements : (elements * bit_width(type) + bits - 1) / bits;
}

bool is_data_field(const Field& field) {
  using namespace proto::tensor;
  const uint32_t number = field.number();
  if (number == raw_data || number == external_data) return field.type() == WireType::bytes;
  if (number == data_location) return field.type() == WireType::varint;
  return number >= float_data && number <= uint64_data && number != name && holds_entries(field, number);
}

Diagnostic tensor_diagnostic(const std::string& path, std::string_view name, std::string_view fault) {
  return {.message = cat(name.empty() ? "a tensor" : cat("tensor ", quote(name)), ' ', fault), .file = path};
}

StoredTensor::StoredTensor(const std::shared_ptr<Source>& source, std::string_view message, ElemType type,
                           const Ints& dims)
    : source_(source), message_(message), count_(element_count(dims).value_or(-1)), type_(type) {
  if (count_ > kMaxStoredElements) count_ = -1;
  const uint32_t typed = typed_field(type);
  bool external = false;
  int64_t pieces = 0;
  std::vector<std::string> strings;
  for (const Field& field : Fields(message)) {
    if (field.tag == varint_tag(proto::tensor::data_location)) external = field.value == 1;
    if (field.tag == bytes_tag(proto::tensor::raw_data)) {
      raw_ = true;
      bytes_ = field.payload;
    } else if (holds_entries(field, typed)) {
      ++pieces;
      if (!raw_) bytes_ = field.payload;
      if (type == ElemType::string) strings.emplace_back(field.payload);
    }
  }
  if (external) data_file_ = &source->data_file(external_entry(message, "location"));
  if (type == ElemType::string) strings_ = std::make_unique<const std::vector<std::string>>(std::move(strings));
  const bool is_fixed = typed == proto::tensor::float_data || typed == proto::tensor::double_data;
  contiguous_ = external || raw_ || (is_fixed && pieces == 1);
  is_plain_ = contiguous_ && !external && count_ >= 0 && bit_width(type) > 0 &&
              std::cmp_equal(bytes_.size(), raw_byte_size(type, count_));
}

const StoredTensor* StoredTensor::of(const Tensor& tensor) {
  const auto* stored = tensor ? dynamic_cast<const StoredTensor*>(tensor.storage().get()) : nullptr;
  return stored && stored->type_ == tensor.type() ? stored : nullptr;
}

std::string_view StoredTensor::message() const {
  model_file().check_before_read();
  return message_;
}

std::string StoredTensor::shape_text() const {
  Ints dims;
  for (const Field& field : Fields(message())) {
    if (holds_entries(field, proto::tensor::dims)) append_integers(dims, field);
  }
  return cat(to_string(type_), '[', join(dims, ","), ']');
}

std::string StoredTensor::fault() const {
  if (is_plain_) return {};
  if (count_ < 0) return cat("has the shape ", shape_text(), ", which is negative or too large");
  if (type_ == ElemType::undefined) return "has no element type";
  if (type_ == ElemType::string && (raw_ || data_file_)) return "holds strings, which cannot be raw or external data";
  if (data_file_) return external_fault();
  if (typed_field(type_) == 0) return {};  // The size of an unknown type cannot be judged.
  const int64_t needed = raw_byte_size(type_, count_);
  if (!raw_) return typed_fault();
  return cat("holds ", counted(static_cast<int64_t>(bytes_.size()), "byte"), ", but ", shape_text(), " needs ", needed);
}

std::string StoredTensor::typed_fault() const {
  const uint32_t typed = typed_field(type_);
  int64_t entries = 0;
  for (const Field& field : Fields(message())) {
    if (!holds_entries(field, typed)) continue;
    const std::string_view payload = field.payload;
    if (strings_) {
      ++entries;
    } else if (entry_type(typed) == WireType::varint) {
      const std::optional<int64_t> count = count_varints(payload);
      if (!count) return "holds a value that is cut short or too long";
      entries += *count;
    } else {
      const size_t width = entry_bits(type_) / 8;
      if (payload.size() % width != 0) return "holds data that ends in the middle of a value";
      entries += static_cast<int64_t>(payload.size() / width);
    }
  }
  model_file().release(static_cast<int64_t>(message_.size()));
  const int64_t needed = entry_count(type_, count_);
  if (entries == needed) return {};
  return cat("holds ", counted(entries, "value"), ", but ", shape_text(), " needs ", needed);
}

std::string StoredTensor::external_fault() const {
  std::string_view unused;
  return locate_external(unused);
}

// Gives the fault, if there is one.
std::string StoredTensor::locate_external(std::string_view& bytes) const {
  if (!data_file_->file) return data_file_->fault;
  const std::string_view content = data_file_->file->content();
  const std::string_view offset_text = external_entry(message(), "offset");
  const std::string_view length_text = external_entry(message_, "length");
  const auto available = static_cast<int64_t>(content.size());
  int64_t offset = 0;
  if (!offset_text.empty() && !parse_size(offset_text, offset)) return cat("has the data offset ", quote(offset_text));
  const bool is_sized = bit_width(type_) > 0;
  const int64_t needed = is_sized ? raw_byte_size(type_, count_) : std::max<int64_t>(available - offset, 0);
  int64_t length = needed;
  if (!length_text.empty() && !parse_size(length_text, length)) return cat("has the data length ", quote(length_text));
  if (length == 0) length = needed;  // Runtimes take 0 for "not given".
  if (is_sized && length != needed) {
    return cat("has ", counted(length, "byte"), " of external data, but ", shape_text(), " needs ", needed);
  }
  data_file_->file->check_before_read();
  if (is_lfs_pointer(content)) {
    return cat("has its data in ", quote(data_file_->location), ", which is a Git LFS pointer; run 'git lfs pull'");
  }
  if (offset > available || length > available - offset) {
    return cat("needs ", counted(length, "byte"), " at offset ", offset, " of ", quote(data_file_->location),
               ", but that file is too short: it ends at byte ", available);
  }
  bytes = content.substr(offset, length);
  return checksum_fault(bytes);
}

// The standard's checksum is that of the whole file. One of the tensor's own bytes proves as much, and is accepted too.
std::string StoredTensor::checksum_fault(std::string_view bytes) const {
  if (is_verified_) return {};
  const std::string stated = lower_case(external_entry(message_, "checksum"));
  if (stated.empty() || stated == data_file_->checksum() || stated == sha1_of(*data_file_->file, bytes)) {
    is_verified_ = true;
    return {};
  }
  return cat("has the checksum ", stated, ", but the SHA-1 of ", quote(data_file_->location), " is ",
             data_file_->checksum(), ": that file is damaged, or belongs to another model");
}

void StoredTensor::require_sound() const {
  const std::string problem = fault();
  if (problem.empty()) return;
  throw Error(tensor_diagnostic(source_->path, find_bytes(message(), proto::tensor::name), problem));
}

std::string_view StoredTensor::contiguous_bytes() const {
  if (!is_plain_) require_sound();
  std::string_view bytes = bytes_;
  if (data_file_) locate_external(bytes);
  contiguous_file().check_before_read();
  return bytes;
}

std::vector<std::byte> StoredTensor::decode_typed() const {
  const uint32_t typed = typed_field(type_);
  const int bits = entry_bits(type_);
  const int64_t size = raw_byte_size(type_, count_);
  std::vector<std::byte> bytes(size + 1);  // A six-bit entry is written as two bytes.
  int64_t bit = 0;
  // The entries have been counted, but another program may be rewriting the file.
  const auto require_room = [&](int64_t more_bits) {
    if (bit + more_bits > size * 8)
      throw Error(tensor_diagnostic(source_->path, {}, "changed while it was being read"));
  };
  for (const Field& field : Fields(message())) {
    if (!holds_entries(field, typed) || field.payload.empty()) continue;
    if (entry_type(typed) != WireType::varint) {
      require_room(std::ssize(field.payload) * 8);
      std::memcpy(&bytes[bit / 8], field.payload.data(), field.payload.size());
      bit += static_cast<int64_t>(field.payload.size()) * 8;
      continue;
    }
    for (Fields packed(field.payload); !packed.at_end(); bit += bits) {
      require_room(bits);
      uint64_t value = packed.varint();
      if (type_ == ElemType::boolean) value = value != 0;
      if (bits == 6) value = (value & 0x3f) << (bit % 8) | std::to_integer<uint64_t>(bytes[bit / 8]);
      std::memcpy(&bytes[bit / 8], &value, bits == 6 ? 2 : bits / 8);
    }
  }
  bytes.pop_back();
  model_file().release(static_cast<int64_t>(message_.size()));
  return bytes;
}

Bytes StoredTensor::read() const {
  constexpr size_t kWorthReleasing = 4096;
  if (contiguous_) {
    const std::string_view bytes = contiguous_bytes();
    const auto view = std::as_bytes(std::span(bytes));
    if (bytes.size() < kWorthReleasing) return {view, source_};
    const auto release = [source = source_, size = bytes.size()](const InputFile* file) {
      file->release(static_cast<int64_t>(size));
    };
    return {view, std::shared_ptr<const InputFile>(&contiguous_file(), release)};
  }
  require_sound();
  if (bit_width(type_) == 0) return {};
  const auto decoded = std::make_shared<const std::vector<std::byte>>(decode_typed());
  return {*decoded, decoded};
}

const std::vector<std::string>& StoredTensor::strings() const {
  return strings_ ? *strings_ : TensorStorage::strings();
}

std::string data_fault(const Tensor& tensor) {
  if (const StoredTensor* stored = StoredTensor::of(tensor)) return stored->fault();
  if (!tensor || element_count(tensor.dims())) return {};
  return cat("has the shape [", join(tensor.dims(), ","), "], which is negative or too large");
}

std::string external_location(const Tensor& tensor) {
  const StoredTensor* stored = StoredTensor::of(tensor);
  return stored && stored->data_file() ? stored->data_file()->location : std::string();
}

}  // namespace onnxc::core
