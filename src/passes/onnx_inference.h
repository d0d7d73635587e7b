// Spells a few operators so that ONNX's own inference, which the official checker and runtimes run, gets them
// right. An input may have passed only because that inference knew too little, and a simpler graph tells it more.
// Also hides from a runtime the constants that it would refuse or overwrite.
#pragma once

#include "shape/fact_cache.h"

namespace onnxc::core {

// The part that only writes declarations and attributes.
void declare_for_onnx_inference(FactCache& cache);

// The last edit before legalizing, as rules would undo some of it. Changes no value.
void suit_onnx_inference(FactCache& cache);

}  // namespace onnxc::core
