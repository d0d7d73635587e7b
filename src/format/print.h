// Printing in ONNX's text syntax. Numbers get the shortest digits that read back exactly.
#pragma once

#include <string>

#include "ir/model.h"

namespace onnxc::core {

// With `elide`, the data of large tensors is neither read nor shown, and the text cannot be parsed again.
std::string print_model(const Model& model, bool elide = false);
// One line, for messages: large tensors and the nodes of bodies are left out. Never throws on faulty data.
std::string print_node(const Node& node);

}  // namespace onnxc::core
