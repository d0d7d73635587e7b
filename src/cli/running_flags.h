// The flags of the subcommands that run models.
#pragma once

#include "cli/command.h"

namespace onnxc::cli {

constexpr Flag kGeneratedShapeFlag{"--input", "NAME:D0,D1,...", "the shape of a generated input (repeatable)",
                                   FlagType::shapes};
constexpr Flag kGeneratedDimFlag{"--dim", "NAME=SIZE", "the size of a named dimension (repeatable)", FlagType::sizes};
constexpr Flag kSamplesFlag{"--data", "FILE|FOLDER",
                            "inputs, instead of generated ones: an .npz file, a test_data_set_N or a folder of either"};
constexpr Flag kSeedFlag{"--seed", "N", "for generated inputs", FlagType::integer, "0"};
constexpr Flag kTimeoutFlag{"--timeout", "SECONDS", "for the runtime", FlagType::number, "600"};
constexpr Flag kNoRuntimeOptimizationsFlag{"--no-runtime-optimizations", "", "run the graph as it is written"};

constexpr Flag runtime_flag(std::string_view help, std::string_view fallback = "") {
  return {"--target", "RUNTIME", help, FlagType::text, fallback};
}
constexpr Flag kRuntimeFlag = runtime_flag("onnxruntime, openvino, opencv or tract", "onnxruntime");

}  // namespace onnxc::cli
