// Rounds the weights of layers, with what calibration knows of their inputs. A search asks for the same ones many
// times, so they are kept.
#pragma once

#include <tuple>

#include "quantize/kernels/rounding.h"
#include "quantize/statistics.h"

namespace onnxc::core::quantize {

// How the codes are to be stored; see arrange().
struct Packing {
  ElemType type;
  Ints dims;
  bool is_transposed;
  bool is_unfolded = false;  // The columns go tap by tap, not channel by channel.
};

struct RoundedWeight {
  // Without statistics it is computed when it is read, so that a large model is never in memory whole.
  Tensor codes;
  std::shared_ptr<const Scales> scales;
  Floats bias;  // The layer's, corrected for the mean error of rounding.
};

class Weights {
 public:
  explicit Weights(const Statistics& statistics) : statistics_(statistics) {}

  // What a Mul should divide each input channel by before it is quantized; empty if that is not worth a node.
  const Floats& smoothing(const Layer& layer);
  RoundedWeight rounded(const Layer& layer, Grid grid, const Packing& packing, bool is_smoothed = false);

 private:
  const Statistics& statistics_;
  std::map<std::string, Floats> smoothings_;
  std::map<std::tuple<std::string, Grid, Ints, bool, bool>, RoundedWeight> rounded_;
};

}  // namespace onnxc::core::quantize
