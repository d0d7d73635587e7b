// Evens out the ranges of activations' channels, where that needs no new node.
//
// Relu(s x) = s Relu(x) for s > 0, and the same holds of pooling, residual sums and gates. So the layers that write a
// channel can divide it by s if those that read it multiply by s, and no result changes but for rounding. This is
// cross-layer equalization (Nagel, van Baalen, Blankevoort and Welling, 2019), extended from pairs of layers to all
// that share a set of channels, with s chosen from the observed ranges.
#pragma once

#include "quantize/statistics.h"

namespace onnxc::core::quantize {

// Changes the weights of `layers`, and `statistics` to match.
void equalize(Layers& layers, Statistics& statistics, const Facts& facts);

}  // namespace onnxc::core::quantize
