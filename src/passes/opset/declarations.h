// Keeps declared shapes true across a change of opset.
#pragma once

#include "ir/model.h"

namespace onnxc::core {

// Corrects each declared size that inference contradicts. A size that was tolerated in one opset may be an error in
// another: from opset 22, for example, a pool with ceil_mode drops a window that earlier versions counted.
void correct_declared_sizes(Model& model);

}  // namespace onnxc::core
