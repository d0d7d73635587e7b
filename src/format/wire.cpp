// Reading and writing single fields.
#include "format/wire.h"

#include <array>
#include <cstring>

#include "support/text.h"

namespace onnxc::core {

uint64_t Fields::varint() {
  if (next_ != end_ && (*next_ & 0x80) == 0) return static_cast<uint8_t>(*next_++);
  const char* start = next_;
  uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    if (next_ == end_) throw WireError("a number is cut short", start, end_, 1);
    const auto byte = static_cast<uint8_t>(*next_++);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw WireError("a number is longer than ten bytes", start, end_, 0);
}

// Reads a field, or only the marker that opens or closes a group.
void Fields::read_flat(Field& field) {
  const char* start = next_;
  const uint64_t tag = varint();
  if (tag < 8 || tag > UINT32_MAX || (tag & 7) > 5) throw WireError("no field can start so", start, end_, 0);
  field.tag = static_cast<uint32_t>(tag);
  field.value = 0;
  const WireType type = field.type();
  uint64_t length = type == WireType::fixed64 ? 8 : type == WireType::fixed32 ? 4 : 0;
  if (type == WireType::bytes) length = varint();
  const char* payload = next_;
  if (type == WireType::varint) field.value = varint();
  if (length > rest().size()) {
    throw WireError(cat("a field of ", counted(static_cast<int64_t>(length & INT64_MAX), "byte"), " does not fit"),
                    start, end_, length - rest().size());
  }
  if (type != WireType::bytes) std::memcpy(&field.value, next_, length);
  next_ += length;
  field.payload = {payload, static_cast<size_t>(next_ - payload)};
  field.whole = {start, static_cast<size_t>(next_ - start)};
}

void Fields::read_any(Field& field) {
  const char* start = next_;
  // After short strings, small numbers are the commonest.
  if (end_ - start >= 2 && (start[0] & 0x87) == 0 && start[0] != 0 && (start[1] & 0x80) == 0) {
    field = {static_cast<uint8_t>(start[0]), static_cast<uint8_t>(start[1]), {start + 1, 1}, {start, 2}};
    next_ += 2;
    return;
  }
  read_flat(field);
  if (field.type() == WireType::group_end) throw WireError("no field can start so", start, end_, 0);
  if (field.type() != WireType::group) return;
  for (int64_t depth = 1; depth > 0;) {
    if (at_end()) throw WireError("a group is never closed", start, end_, 0);
    Field inner;
    read_flat(inner);
    depth += (inner.type() == WireType::group) - (inner.type() == WireType::group_end);
  }
  field.whole = {start, static_cast<size_t>(next_ - start)};
}

std::string_view find_bytes(std::string_view message, uint32_t number) {
  std::string_view found;
  for (const Field& field : Fields(message)) {
    if (field.tag == bytes_tag(number)) found = field.payload;
  }
  return found;
}

void append_integers(Ints& numbers, const Field& field) {
  if (field.type() == WireType::varint) return numbers.push_back(field.integer());
  for (Fields packed(field.payload); !packed.at_end();) numbers.push_back(static_cast<int64_t>(packed.varint()));
}

void put_varint(std::string& out, uint64_t value) {
  std::array<char, kLongestVarint> bytes;
  out.append(bytes.data(), write_varint(bytes.data(), value));
}

void put_varint_field(std::string& out, uint32_t number, int64_t value) {
  put_varint(out, varint_tag(number));
  put_varint(out, static_cast<uint64_t>(value));
}

void put_bytes_field(std::string& out, uint32_t number, std::string_view payload) {
  put_varint(out, bytes_tag(number));
  put_varint(out, payload.size());
  out += payload;
}

}  // namespace onnxc::core
