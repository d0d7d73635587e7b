// DataLayout: which tensors go to the external data file being written, and where in it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "format/encoder.h"
#include "format/metadata.h"

namespace onnxc::core {

class DataLayout {
 public:
  // The tensor's external_data entries, or none if it stays in the model. Asking again gives the same place.
  Properties place(const Tensor& tensor);
  bool empty() const { return payloads_.empty(); }
  void write_to(OutputFile& out) const;

  std::string location;

 private:
  std::vector<std::pair<int64_t, Payload>> payloads_;  // With their offsets.
  // Tensors that share their bytes, like tied weights, share a place.
  std::map<std::pair<const void*, int64_t>, int64_t> offsets_;
  int64_t size_ = 0;
};

}  // namespace onnxc::core
