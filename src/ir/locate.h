// Says where in a model something is, in the user's names.
#pragma once

#include <string>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// "Concat 'join'"; a node without a name goes by its first output.
std::string describe(const Node& node);
// "Loop 'steps' > body > Concat 'join'", starting with the function if it is in one.
std::string path_of(const Node& node);

// A diagnostic with the file, and with the path and source line of `node`.
Diagnostic diagnose(const Node& node, std::string message, Severity severity = Severity::error);
Diagnostic diagnose(const Model& model, std::string message, Severity severity = Severity::error);

}  // namespace onnxc::core
