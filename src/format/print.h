// Printing in ONNX's text syntax. Numbers get the shortest digits that read back exactly.
#pragma once

#include <string>
#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// With `elide`, the data of large tensors is neither read nor shown, and the text cannot be parsed again.
std::string print_model(const Model& model, bool elide = false);
std::string print_function(const Function& function, bool elide = false);
// One line, for messages: large tensors and the nodes of bodies are left out. Never throws on faulty data.
std::string print_node(const Node& node);
// The value alone, on one line like print_node: "[1, 0]", "0.5", "@slope".
std::string print_attribute_value(const Attribute& attribute);

// One warning for each kind of content that the text syntax cannot hold.
std::vector<Diagnostic> text_losses(const Model& model);

}  // namespace onnxc::core
