// Extras: the fields of a file's message that the IR does not interpret, kept as protobuf wire bytes.
//
// They hold doc strings, metadata, unknown fields, and fields that were present with an empty value. Only src/format
// looks inside (see format/metadata.h); everything else copies them along.
#pragma once

#include <string>

namespace onnxc::core {

struct Extras {
  std::string wire;
};

}  // namespace onnxc::core
