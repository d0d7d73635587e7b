// Hands work to the Python package, in a process of its own, so that a crash of a runtime is only a failure.
#pragma once

#include <string_view>

#include "support/json.h"

namespace onnxc::cli {

// Calls main(flags) in python/onnxc/_commands/MODULE.py and returns its exit status; throws if Python cannot start or
// is killed. `flags` is an object, usually Arguments::to_json(). The interpreter is $ONNXC_PYTHON, else the one
// installed beside this program, else the one on the PATH.
int run_python(std::string_view module, const core::Json& flags, bool output_to_stderr = false);

}  // namespace onnxc::cli
