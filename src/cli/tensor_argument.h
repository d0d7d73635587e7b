// Tensors on the command line.
#pragma once

#include <string>

#include "onnxc/tensor_view.h"

namespace onnxc::cli {

// A number, `true` or `false`, a list of those such as 1,2,3, or a text in double quotes; or @FILE, which is a .npy
// file or a TensorProto. `flag` is for messages.
TensorView parse_tensor_argument(const std::string& text, std::string_view flag);

}  // namespace onnxc::cli
