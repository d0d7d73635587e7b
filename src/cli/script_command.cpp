// onnxc script, which Python parses and runs.
#include "cli/command.h"

namespace onnxc::cli {

Command script_command() { return {"script", "compile a Python function to a model", "FILE.py[:NAME]", {}, {}}; }

}  // namespace onnxc::cli
