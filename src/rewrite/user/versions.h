// A rule is written for one opset and used on models of any.
#pragma once

#include "ir/graph.h"

namespace onnxc::core {

// Whether `node`, spelled as it is, is valid and means the same under version `opset` of its domain.
bool means_the_same_in(const Node& node, int opset);

}  // namespace onnxc::core
