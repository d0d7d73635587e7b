// Carries bytes that are not UTF-8, which names in a model may hold, through a JSON library that refuses them.
//
// In JSON text such a byte is the escape \udcXY. The library sees a mark instead: a NUL and the two digits XY. A real
// NUL is marked too, as NUL "00".
#pragma once

#include <string>
#include <string_view>

namespace onnxc::core {

// In a string's value.
std::string mark_stray_bytes(std::string_view value);
std::string unmark_stray_bytes(std::string_view value);

// In JSON text.
std::string marks_for_escapes(std::string_view text);
std::string escapes_for_marks(std::string_view text);

}  // namespace onnxc::core
