// Limits that keep a hostile or damaged file from exhausting the stack or the memory. All are far above real models.
#pragma once

#include <cstdint>

namespace onnxc::core {

// Subgraphs inside subgraphs, types inside types, calls inside calls.
constexpr int kMaxNesting = 100;
// Above this rank a shape is treated as unknown.
constexpr int kMaxRank = 64;

}  // namespace onnxc::core
