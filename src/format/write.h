// Writing models, and lone parts of models, in the binary format. Names are written as they stand: see ir/legalize.h.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/model.h"
#include "onnxc/model.h"

namespace onnxc::core {

// Either format, by extension. All or nothing, data file included; `path` may be the model's own source.
// Returns warnings about what the format could not hold.
std::vector<Diagnostic> write_file(const Model& model, const std::string& path,
                                   DataPlacement placement = DataPlacement::automatic);

// Each gives the matching protobuf message, with all weights inside; past 2 GiB they throw.
std::string serialize(const Model& model);
std::string serialize(const Graph& graph);
std::string serialize(const Function& function);
std::string serialize(const Attribute& attribute);
std::string serialize(const Type& type);
std::string serialize(const Tensor& tensor);

}  // namespace onnxc::core
