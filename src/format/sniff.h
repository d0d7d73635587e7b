// Recognises the files that are commonly mistaken for a model.
#pragma once

#include <string>
#include <string_view>

namespace onnxc::core {

// By the first bytes alone.
bool starts_like_a_model(std::string_view content);
bool looks_like_text(std::string_view content);
bool is_lfs_pointer(std::string_view content);
// Those of JSON and textproto, with the dot and in lower case.
bool is_protobuf_text_extension(std::string_view extension);

// For content that failed to load: a message saying what it is instead, or "" if that is not known.
std::string mistaken_for_binary(std::string_view content);
std::string mistaken_for_text(std::string_view content);

}  // namespace onnxc::core
