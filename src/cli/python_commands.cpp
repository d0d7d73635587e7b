// The subcommands that `python -m onnxc` parses and runs, as `onnxc --help` lists them.
#include "cli/command.h"

namespace onnxc::cli {

Command run_command() { return {"run", "run a model on ONNX Runtime, and report outputs and latency"}; }
Command script_command() { return {"script", "compile a Python function to a model"}; }
Command verify_command() { return {"verify", "check on ONNX Runtime that two models give the same results"}; }
Command view_command() { return {"view", "draw a model, or how two differ, as one HTML page"}; }

}  // namespace onnxc::cli
