// The flags of the subcommands that run models.
#pragma once

#include "cli/command.h"

namespace onnxc::cli {

constexpr Flag kGeneratedShapeFlag{"--input", "NAME:D0,D1,...", "the shape of a generated input (repeatable)",
                                   FlagType::shapes};
constexpr Flag kGeneratedDimFlag{"--dim", "NAME=SIZE", "the size of a named dimension (repeatable)", FlagType::sizes};
constexpr Flag kSeedFlag{"--seed", "N", "for generated inputs", FlagType::integer, "0"};
constexpr Flag kTimeoutFlag{"--timeout", "SECONDS", "for the runtime", FlagType::number, "600"};

}  // namespace onnxc::cli
