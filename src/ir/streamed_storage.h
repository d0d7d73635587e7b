// StreamedStorage: a tensor's storage that can give its bytes piece by piece, and so need never hold them all.
#pragma once

#include <functional>

#include "ir/tensor.h"

namespace onnxc::core {

// A piece is valid only during the call.
using ByteSink = std::function<void(std::span<const std::byte>)>;

class StreamedStorage : public TensorStorage {
 public:
  // Gives `sink` what read() would, in order.
  virtual void stream(const ByteSink& sink) const = 0;
};

inline void stream_bytes(const Tensor& tensor, const ByteSink& sink) {
  const auto* streamed = dynamic_cast<const StreamedStorage*>(tensor.storage().get());
  streamed ? streamed->stream(sink) : sink(tensor.bytes().view);
}

}  // namespace onnxc::core
