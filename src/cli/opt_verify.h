// `onnxc opt --verify`: has Python compare the result with the input before anything is written.
#pragma once

#include "cli/command.h"
#include "cli/options.h"

namespace onnxc::cli {

constexpr Flag kVerifyFlag{"--verify", "", "run the result on the target and compare; if it differs, name the rewrite"};
constexpr Flag kVerifyInputFlag{"--verify-input", "NAME:D0,D1,...", "for --verify: the shape of a generated input",
                                FlagType::shapes};
constexpr Flag kDataFlag{"--data", "FILE|FOLDER", "sample inputs for whatever runs the model (repeatable)",
                         FlagType::texts};
constexpr Flag kRtolFlag{"--rtol", "X", "the relative tolerance of the comparison", FlagType::number};
constexpr Flag kAtolFlag{"--atol", "X", "the absolute tolerance of the comparison", FlagType::number};

// This program, `opt`, and the flags that have a say in which model it makes.
std::vector<std::string> optimizer_command(const Arguments& arguments);

// Throws if the flags do not go together.
bool wants_verification(const Arguments& arguments);
// Saves `result` in a scratch folder, under the name and in the form that `output` will give it, and has that file
// verified. `rewrites` is how many made it. The object's "passed" is false if the results differ or cannot be compared;
// its "reason" is then on standard error already.
core::Json verify_optimization(const Arguments& arguments, const Model& result, int64_t rewrites, const Output& output);

}  // namespace onnxc::cli
