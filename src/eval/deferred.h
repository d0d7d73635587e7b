// Tensors that are computed when they are read. blocks.cpp has the storage behind them.
#pragma once

#include <functional>
#include <span>

#include "ir/tensor.h"

namespace onnxc::core {

// A tensor that `compute` makes each time it is read, if it is large; otherwise the result itself. `compute` must not
// fail, and reads only `operands`.
Tensor deferred(ElemType type, Ints dims, std::span<const Tensor> operands, std::function<Tensor()> compute);

}  // namespace onnxc::core
