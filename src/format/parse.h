// The text parser. It translates text to the protobuf message that the official parser would build, with positions
// added, and leaves the rest to the decoder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace onnxc::core {

std::string model_text_to_wire(std::string_view text, const std::string& path);
// A model with these functions and an empty graph.
std::string function_list_to_wire(std::string_view text, const std::string& path);

enum class TextPart : uint8_t { model, graph, function, node };
// The message for a text that holds one such part and nothing else. Only its syntax is checked.
std::string text_part_to_wire(std::string_view text, TextPart part);

}  // namespace onnxc::core
