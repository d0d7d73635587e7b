// onnxc run, which Python parses and runs.
#include "cli/command.h"

namespace onnxc::cli {

Command run_command() { return {"run", "run a model on ONNX Runtime, and report outputs and latency", "IN", {}, {}}; }

}  // namespace onnxc::cli
