// Fixing the sizes of a model's inputs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace onnxc {

// A dimension name that is bound, directly or through a shape, is bound everywhere in the model.
struct InputSizes {
  std::map<std::string, std::vector<int64_t>> shapes;  // By input name.
  std::map<std::string, int64_t> dims;                 // By dimension name.

  bool empty() const { return shapes.empty() && dims.empty(); }
};

}  // namespace onnxc
