// A file of plain text that a flag names.
#pragma once

#include <string>

namespace onnxc::cli {

// Without a byte-order mark, and with "\n" for each line end. Throws Error unless the file is UTF-8.
std::string read_text_file(const std::string& path);

}  // namespace onnxc::cli
