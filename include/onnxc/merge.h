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
  // None, or one for each model. It goes before the names of the model's values, inputs and outputs included, and of
  // its nodes. The other options may leave it out where that is unambiguous.
  std::vector<std::string> prefixes;
};

// An input that has no connection is fed by the latest earlier output of its name, or else shares an earlier input of
// that name. The result has the newest opset and IR version among the models. Throws Error if types or shapes disagree.
// If `outputs` are given, the nodes, weights and inputs that they do not need are left out.
Model merge(std::vector<Model> models, const MergeOptions& options = {});

}  // namespace onnxc
