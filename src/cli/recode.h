// The JSON and protobuf text forms of a model, which Python's `onnx` package converts from and to binary.
#pragma once

#include <string>

#include "onnxc/model.h"

namespace onnxc::cli {

// By its extension.
bool needs_onnx(const std::string& path);
Model read_through_onnx(const std::string& path);
void write_through_onnx(const Model& model, const std::string& path);

}  // namespace onnxc::cli
