// SHA-1, which ONNX uses for the checksums of external data.
#pragma once

#include <string>
#include <string_view>

#include "support/files.h"

namespace onnxc::core {

// Of `part`, a range of file.content(), as 40 hexadecimal digits in lower case. Its pages do not stay resident.
std::string sha1_of(const InputFile& file, std::string_view part);

}  // namespace onnxc::core
