// Protobuf's wire format, with no knowledge of ONNX.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/tensor.h"
#include "onnxc/error.h"

namespace onnxc::core {

static_assert(std::endian::native == std::endian::little, "tensor data is used in place");

enum class WireType : uint8_t { varint = 0, fixed64 = 1, bytes = 2, group = 3, group_end = 4, fixed32 = 5 };

// A field's number and type in one integer, to switch on. A known number with another type is an unknown field.
constexpr uint32_t wire_tag(uint32_t number, WireType type) { return number << 3 | static_cast<uint32_t>(type); }
constexpr uint32_t varint_tag(uint32_t number) { return wire_tag(number, WireType::varint); }
constexpr uint32_t bytes_tag(uint32_t number) { return wire_tag(number, WireType::bytes); }

struct Field {
  uint32_t tag = 0;
  uint64_t value = 0;        // Of a varint or fixed field.
  std::string_view payload;  // Without tag and length.
  std::string_view whole;

  uint32_t number() const { return tag >> 3; }
  WireType type() const { return static_cast<WireType>(tag & 7); }
  int64_t integer() const { return static_cast<int64_t>(value); }
};

// Bytes that are no message. The reader of a file turns it into a message with an offset.
class WireError : public Error {
 public:
  WireError(const std::string& why, const char* at, const char* limit, uint64_t lacking)
      : Error("damaged message: " + why), cause(why), where(at), message_end(limit), missing(lacking) {}
  std::string cause;
  const char* where;
  const char* message_end;
  uint64_t missing;  // If the field runs past the end of its message, by at least how many bytes.
};

// for (const Field& field : Fields(message))
class Fields {
 public:
  explicit Fields(std::string_view message) : next_(message.data()), end_(message.data() + message.size()) {}

  bool next(Field& field) {
    if (next_ == end_) return false;
    // Nearly all fields of a model are short strings or messages with a one-byte tag.
    const auto tag = static_cast<uint8_t>(*next_);
    if ((tag & 0x87) == 2 && tag > 7 && end_ - next_ >= 2) {
      const auto length = static_cast<uint8_t>(next_[1]);
      if (length < 0x80 && length <= end_ - next_ - 2) {
        field = {tag, 0, {next_ + 2, length}, {next_, length + size_t{2}}};
        next_ += length + 2;
        return true;
      }
    }
    read_any(field);
    return true;
  }
  bool at_end() const { return next_ == end_; }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }
  // For the payload of a packed field.
  uint64_t varint();

  struct Iterator {
    Fields* fields;
    Field field;
    const Field& operator*() const { return field; }
    void operator++() {
      if (!fields->next(field)) fields = nullptr;
    }
    bool operator!=(std::nullptr_t) const { return fields != nullptr; }
  };
  Iterator begin() {
    Iterator first{this, {}};
    ++first;
    return first;
  }
  static std::nullptr_t end() { return nullptr; }

 private:
  void read_any(Field& field);
  void read_flat(Field& field);
  const char* next_;
  const char* end_;
};

// The last string or message of that number, or "".
std::string_view find_bytes(std::string_view message, uint32_t number);
// Adds the numbers of a repeated field, packed or not.
void append_integers(Ints& numbers, const Field& field);

constexpr int kLongestVarint = 10;
// Returns the end of what it wrote.
inline char* write_varint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}
void put_varint(std::string& out, uint64_t value);
void put_varint_field(std::string& out, uint32_t number, int64_t value);
void put_bytes_field(std::string& out, uint32_t number, std::string_view payload);

}  // namespace onnxc::core
