// Length prefixes, extras and holes.
#include "format/encoder.h"

#include <array>
#include <bit>

#include "format/stored_tensor.h"
#include "ir/streamed_storage.h"
#include "support/progress.h"

namespace onnxc::core {
namespace {

constexpr int64_t kSmallestHole = 256;

std::string_view as_characters(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

Payload Payload::raw_data(const Tensor& tensor) {
  const StoredTensor* stored = StoredTensor::of(tensor);
  // Faulty data is reported when it is written: a model's size can be asked without its data file.
  if (!stored || !stored->is_contiguous() || !stored->fault().empty()) return {tensor, tensor.byte_size()};
  const std::string_view bytes = stored->contiguous_bytes();
  return {tensor, std::ssize(bytes), &stored->contiguous_file(), bytes};
}

void Payload::write_to(OutputFile& out) const {
  if (file) return out.copy(*file, piece);
  stream_bytes(tensor, [&](std::span<const std::byte> bytes) { out.write(as_characters(bytes)); });
}

void Payload::append_to(std::string& out) const {
  if (!file) return stream_bytes(tensor, [&](std::span<const std::byte> bytes) { out += as_characters(bytes); });
  out += piece;
  file->release(size);
}

void Encoder::write_to(OutputFile& out) const {
  const Activity activity("saving", size());
  const std::string_view bytes = bytes_;
  size_t written = 0;
  for (const Hole& hole : holes_) {
    out.write(bytes.substr(written, hole.position - written));
    hole.payload.write_to(out);
    written = hole.position;
  }
  out.write(bytes.substr(written));
}

std::string Encoder::to_string() && {
  if (holes_.empty()) return std::move(bytes_);
  std::string out;
  out.reserve(size());
  size_t written = 0;
  for (const Hole& hole : holes_) {
    out.append(bytes_, written, hole.position - written);
    hole.payload.append_to(out);
    advance(hole.payload.size);
    written = hole.position;
  }
  out.append(bytes_, written);
  return out;
}

void Message::write_extras_before(uint32_t number) {
  Fields fields(extras_);
  for (Field field; fields.next(field) && field.number() < number; extras_ = fields.rest()) {
    const uint64_t taken = field.type() == WireType::varint  ? varints_
                           : field.type() == WireType::bytes ? length_delimited_
                                                             : 0;
    if (field.number() >= 64 || (taken >> field.number() & 1) == 0) encoder_.bytes_ += field.whole;
  }
}

void Message::start(uint32_t number, WireType type, uint64_t varint) {
  if (!extras_.empty()) {
    write_extras_before(number);
    (type == WireType::bytes ? length_delimited_ : varints_) |= uint64_t{1} << (number % 64);
  }
  // In one piece, as each call to append costs more than these few bytes.
  std::array<char, 2 * kLongestVarint> head;
  char* end = write_varint(head.data(), wire_tag(number, type));
  if (type != WireType::fixed32) end = write_varint(end, varint);
  encoder_.bytes_.append(head.data(), end - head.data());
}

void Message::integer(uint32_t number, int64_t value) { start(number, WireType::varint, static_cast<uint64_t>(value)); }

void Message::real(uint32_t number, float value) {
  start(number, WireType::fixed32, 0);
  encoder_.bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void Message::text(uint32_t number, std::string_view value) {
  start(number, WireType::bytes, value.size());
  encoder_.bytes_ += value;
}

void Message::integer_unless_zero(uint32_t number, int64_t value) {
  if (value != 0) integer(number, value);
}

void Message::text_unless_empty(uint32_t number, std::string_view value) {
  if (!value.empty()) text(number, value);
}

void Message::payload(uint32_t number, Payload payload) {
  start(number, WireType::bytes, payload.size);
  add(std::move(payload));
}

void Message::encoded(uint32_t number, Payload fields) {
  if (!extras_.empty()) write_extras_before(number);
  add(std::move(fields));
}

void Message::add(Payload payload) {
  if (payload.file && payload.size < kSmallestHole) return payload.append_to(encoder_.bytes_);
  // Saturates: absurd declared sizes must end as "too large", not wrap around.
  constexpr int64_t kAbsurd = int64_t{1} << 61;
  encoder_.hole_bytes_ = std::min(encoder_.hole_bytes_ + std::min(payload.size, kAbsurd), kAbsurd);
  encoder_.holes_.push_back({encoder_.bytes_.size(), std::move(payload)});
}

// The length is not known yet. One byte is kept for it, and a longer message moves up when it is closed.
Message::Opening Message::open(uint32_t number) {
  start(number, WireType::bytes, 0);
  return {encoder_.bytes_.size() - 1, encoder_.holes_.size(), encoder_.size()};
}

void Message::close(const Opening& opening) {
  const int64_t length = encoder_.size() - opening.size;
  if (length < 0x80) {
    encoder_.bytes_[opening.position] = static_cast<char>(length);
    return;
  }
  std::string prefix;
  put_varint(prefix, length);
  encoder_.bytes_.replace(opening.position, 1, prefix);
  for (size_t i = opening.first_hole; i < encoder_.holes_.size(); ++i) encoder_.holes_[i].position += prefix.size() - 1;
}

}  // namespace onnxc::core
