// Extras: the fields of a file's message that the IR does not interpret, kept as protobuf wire bytes.
//
// They hold doc strings, metadata, unknown fields, and fields that were present with an empty value. Only src/format
// looks inside (see format/metadata.h); everything else copies them along.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace onnxc::core {

// One pointer wide, since every node, attribute and tensor has them and nearly all are empty.
class Extras {
 public:
  Extras() = default;
  Extras(const Extras& other) : wire_(other.empty() ? nullptr : std::make_unique<std::string>(*other.wire_)) {}
  Extras(Extras&&) noexcept = default;
  Extras& operator=(const Extras& other) { return *this = Extras(other); }
  Extras& operator=(Extras&&) noexcept = default;
  ~Extras() = default;

  bool empty() const { return !wire_ || wire_->empty(); }
  std::string_view wire() const { return wire_ ? std::string_view(*wire_) : std::string_view(); }
  std::string& edit() { return wire_ ? *wire_ : *(wire_ = std::make_unique<std::string>()); }

 private:
  std::unique_ptr<std::string> wire_;
};

}  // namespace onnxc::core
