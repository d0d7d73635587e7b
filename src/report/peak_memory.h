// The most bytes that activations take at once, if the nodes run in the order of the file.
#pragma once

#include "report/estimate.h"
#include "shape/facts.h"

namespace onnxc::core {

Quantity find_peak_memory(const Model& model, const Facts& facts, Omissions& omissions);

}  // namespace onnxc::core
