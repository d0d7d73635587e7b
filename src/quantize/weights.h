// Rounds the weights of layers, with what calibration knows of their inputs. A search asks for the same ones many
// times, so they are kept.
#pragma once

#include <functional>
#include <mutex>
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
  std::function<std::shared_ptr<const Scales>()> scales;  // Then those for 4 bits are computed on demand too.
  Floats bias;                                            // The layer's, corrected for the mean error of rounding.
};

class Weights {
 public:
  explicit Weights(const Statistics& statistics) : statistics_(statistics) {}

  // What a Mul should divide each input channel by before it is quantized; empty if that is not worth a node.
  const Floats& smoothing(const Layer& layer);
  RoundedWeight rounded(const Layer& layer, Grid grid, const Packing& packing, bool is_smoothed = false);

 private:
  // A weight's codes, scales and zero points are saved one after another, so one layer's scales are worth keeping.
  struct RecentScales {
    std::mutex mutex;
    std::string layer;
    std::shared_ptr<const Scales> scales;
  };
  std::function<std::shared_ptr<const Scales>()> scales_on_demand(const Layer& layer, const Matrix& matrix, Grid grid);

  std::shared_ptr<RecentScales> recent_ = std::make_shared<RecentScales>();
  const Statistics& statistics_;
  std::map<std::string, Floats> smoothings_;
  std::map<std::tuple<std::string, Grid, Ints, bool, bool>, RoundedWeight> rounded_;
};

}  // namespace onnxc::core::quantize
