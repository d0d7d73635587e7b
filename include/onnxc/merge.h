// Joining models into one.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "onnxc/model.h"

namespace onnxc {

struct MergeOptions {
  std::vector<std::pair<std::string, std::string>> connections;  // An output, and the input of a later model.
  std::vector<std::string> outputs;                              // By default, those that feed no input.
};

// An input that has no connection is fed by the latest earlier output of its name, or else shares an earlier input of
// that name. The result has the newest opset and IR version among the models. Throws Error if types or shapes disagree.
Model merge(std::vector<Model> models, const MergeOptions& options = {});

}  // namespace onnxc
