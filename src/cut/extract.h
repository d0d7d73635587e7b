// Chooses the part of a model that lies between named values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cut/view.h"

namespace onnxc::core {

// What computes `outputs` from `inputs`, or from those of the graph's own inputs that it needs. Throws Error naming
// what else is needed. When `inputs` are given, a default that is not among them becomes a constant.
View view_between(Graph& graph, const std::optional<Values>& inputs, const Values& outputs);

// The outputs of a model that stops short of every node that runs one of `operators`: what those nodes and the ones
// after them read from the rest, and the graph's outputs that do not depend on them.
Values outputs_before(const Graph& graph, const std::vector<std::string>& operators);

}  // namespace onnxc::core
