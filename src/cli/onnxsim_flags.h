// Lets `opt` take the command lines of onnxsim.
#pragma once

#include <string>
#include <vector>

namespace onnxc::cli {

// Replaces onnxsim's flags, and its count of checks after the two files, by those of `opt`. Throws UsageError for one
// that has no counterpart.
std::vector<std::string> translate_onnxsim_flags(const std::vector<std::string>& words);

}  // namespace onnxc::cli
