// libFuzzer target: the binary reader, and both writers behind it.
#include "properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return onnxc::fuzz::read_and_exercise(onnxc::core::read_binary, data, size);
}
