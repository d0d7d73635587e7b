// Hands work to the Python package, in a process of its own, so that a crash of a runtime is only a failure.
#pragma once

#include <string>
#include <vector>

namespace onnxc::cli {

// Runs `python -m onnxc WORDS...` and returns its exit status; throws if it cannot start or is killed. The interpreter
// is $ONNXC_PYTHON, else the one installed beside this program, else the one on the PATH.
int run_python(const std::vector<std::string>& words, bool output_to_stderr = false);

}  // namespace onnxc::cli
