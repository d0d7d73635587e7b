// The text parser. It translates text to the protobuf message that the official parser would build, with positions
// added, and leaves the rest to the decoder.
#pragma once

#include <string>
#include <string_view>

namespace onnxc::core {

std::string model_text_to_wire(std::string_view text, const std::string& path);
// A model with these functions and an empty graph.
std::string function_list_to_wire(std::string_view text, const std::string& path);

}  // namespace onnxc::core
