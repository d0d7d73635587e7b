// ONNX's own inference, which runtimes run as they load a model, may reject in one opset what it tolerated in another.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

// Makes unknown each declared size that is false: from opset 22, for example, a pool with ceil_mode drops a window that
// earlier versions counted. Also hides the axes of a node that must fail, if it is in a body that may never run,
// and broadcasts the data of a PRelu that its slope would widen.
void prepare_for_stricter_inference(Model& model, int source, std::vector<Diagnostic>& warnings);

}  // namespace onnxc::core
