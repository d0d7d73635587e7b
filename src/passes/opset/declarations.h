// Keeps declared shapes true across a change of opset.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// Makes unknown each declared size that inference contradicts. A size that was tolerated in one opset may be an error
// in another: from opset 22, for example, a pool with ceil_mode drops a window that earlier versions counted.
void forget_false_declared_sizes(Model& model);

}  // namespace onnxc::core
