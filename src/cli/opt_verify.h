// `onnxc opt --verify`: has Python compare the result with the input before anything is written.
#pragma once

#include "cli/command.h"

namespace onnxc::cli {

constexpr Flag kVerifyFlag{"--verify", "", "compare with the input on ONNX Runtime; if they differ, name the rewrite"};
constexpr Flag kVerifyInputFlag{"--verify-input", "NAME:D0,D1,...", "for --verify: the shape of a generated input",
                                FlagType::shapes};
constexpr Flag kDataFlag{"--data", "FILE.npz", "for --verify: inputs by name, instead of generated ones (repeatable)",
                         FlagType::texts};
constexpr Flag kRtolFlag{"--rtol", "X", "for --verify: the relative tolerance", FlagType::number};
constexpr Flag kAtolFlag{"--atol", "X", "for --verify: the absolute tolerance", FlagType::number};

// Throws if the flags do not go together.
bool wants_verification(const Arguments& arguments);
// False if the results differ or cannot be compared; the reason is then on standard error.
bool verify_optimization(const Arguments& arguments);

}  // namespace onnxc::cli
