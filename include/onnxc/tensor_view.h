// TensorView: the elements of a tensor, as ONNX lays them out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace onnxc {

// One that onnxc gives points into the model's own storage. One that onnxc is given is copied.
struct TensorView {
  int element_type = 0;  // As numbered in TensorProto.DataType.
  std::vector<int64_t> shape;
  std::span<const std::byte> bytes;   // As in raw_data. They can start at any address: use memcpy, not a cast.
  std::shared_ptr<const void> owner;  // Keeps `bytes` valid.
  std::vector<std::string> strings;   // Instead of `bytes`, for a tensor of strings.
};

}  // namespace onnxc
