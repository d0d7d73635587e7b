// How two models differ in structure and weights.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

enum class ChangeKind : uint8_t { removed, added, changed };

struct Change {
  ChangeKind kind;
  // What it is in each model, such as "Loop 'steps' > body > Add 'sum'" or "input 'x'"; empty where it is absent.
  std::string before, after;
  std::vector<std::string> details;  // Such as "axis: 1 -> 2".
};

// Empty if the models are the same but for names, the order of nodes, metadata and value_info.
std::vector<Change> diff(const Model& before, const Model& after);

}  // namespace onnxc
