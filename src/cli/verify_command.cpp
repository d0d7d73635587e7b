// onnxc verify, which Python parses and runs.
#include "cli/command.h"

namespace onnxc::cli {

Command verify_command() {
  return {"verify", "check on ONNX Runtime that two models give the same results", "A B", {}, {}};
}

}  // namespace onnxc::cli
