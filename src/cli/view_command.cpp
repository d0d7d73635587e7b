// onnxc view, which Python parses and runs.
#include "cli/command.h"

namespace onnxc::cli {

Command view_command() { return {"view", "draw a model, or how two differ, as one HTML page", "IN [OTHER]", {}, {}}; }

}  // namespace onnxc::cli
