// Chooses how much of the spread between an activation's channels to move into the weights that read it.
//
// An activation has one scale for all channels, so a few wide ones leave the others few levels. Dividing a channel and
// multiplying its weights by the same number changes no result, but trades the activation's rounding error for that of
// the weights. As in SmoothQuant (Xiao, Lin, Seznec, Wu, Demouth and Han, 2023), the divisors are a power of the
// channels' ranges. The power is the one for which a model of both errors predicts the least.
#pragma once

#include "quantize/kernels/channels.h"

namespace onnxc::core::quantize {

struct Reader {
  Matrix weights;
  const ChannelStatistics* input;  // With one channel for each input channel of the weights.
};

struct Balance {
  Floats divisors;
  double error = 1;  // Predicted, as a share of that without the divisors.
};

// One set of divisors for all the `readers`, of which there is at least one.
Balance balance_channels(const std::vector<Reader>& readers);

}  // namespace onnxc::core::quantize
