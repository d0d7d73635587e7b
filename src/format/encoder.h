// Encoder and Message: writing protobuf messages without holding their weights.
//
// The structure is built in memory. Each large payload is a hole in it, filled one at a time on the way out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/wire.h"
#include "ir/extras.h"
#include "ir/tensor.h"
#include "support/files.h"

namespace onnxc::core {

// Bytes to be written later: a piece of a file that `tensor` keeps alive, or else the tensor's raw data.
struct Payload {
  Tensor tensor;
  int64_t size = 0;
  const InputFile* file = nullptr;
  std::string_view piece;

  // The tensor's elements as raw_data. Reads nothing.
  static Payload raw_data(const Tensor& tensor);
  void write_to(OutputFile& out) const;
  void append_to(std::string& out) const;
};

class Encoder {
 public:
  int64_t size() const { return static_cast<int64_t>(bytes_.size()) + hole_bytes_; }
  void write_to(OutputFile& out) const;
  std::string to_string() &&;

 private:
  friend class Message;
  struct Hole {
    size_t position;
    Payload payload;
  };
  std::string bytes_;
  std::vector<Hole> holes_;
  int64_t hole_bytes_ = 0;
};

// Writes one message. Given fields in the order of their numbers, as standard writers do, it puts each field of the
// extras back in its place, unless a modelled field has taken that place.
class Message {
 public:
  // Calls `fill` to write a top-level message.
  template <class Fill>
  static void root(Encoder& encoder, const Extras& extras, const Fill& fill) {
    Message message(encoder, extras.wire());
    fill(message);
    if (!message.extras_.empty()) message.write_extras_before(UINT32_MAX);
  }
  template <class Fill>
  void child(uint32_t number, const Extras& extras, const Fill& fill) {
    const Opening opening = open(number);
    root(encoder_, extras, fill);
    close(opening);
  }
  template <class Fill>
  void child(uint32_t number, const Fill& fill) {
    child(number, Extras(), fill);
  }

  void integer(uint32_t number, int64_t value);
  void real(uint32_t number, float value);
  void text(uint32_t number, std::string_view value);
  void integer_unless_zero(uint32_t number, int64_t value);
  void text_unless_empty(uint32_t number, std::string_view value);
  void payload(uint32_t number, Payload payload);
  // Whole fields, already encoded, that start with field `number`.
  void encoded(uint32_t number, Payload fields);

 private:
  struct Opening {
    size_t position, first_hole;
    int64_t size;
  };
  Message(Encoder& encoder, std::string_view extras) : encoder_(encoder), extras_(extras) {}
  // Writes the tag and then `varint`, which is the field's value or length. A fixed field has neither.
  void start(uint32_t number, WireType type, uint64_t varint);
  void write_extras_before(uint32_t number);
  void add(Payload payload);
  Opening open(uint32_t number);
  void close(const Opening& opening);

  Encoder& encoder_;
  std::string_view extras_;                      // Those not yet written.
  uint64_t varints_ = 0, length_delimited_ = 0;  // The numbers of the modelled fields written, as bits.
};

}  // namespace onnxc::core
