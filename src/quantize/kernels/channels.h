// What calibration keeps of an activation, channel by channel, and the 8-bit range that follows from it.
// Its size does not depend on the number of samples.
#pragma once

#include "quantize/kernels/matrix.h"

namespace onnxc::core::quantize {

// For each sign, four bins to each power of two from 2^-12 to 2^20. The end bins take what lies beyond.
constexpr int64_t kHistogramBins = 256;

struct ChannelStatistics {
  int axis = 0;       // Of the channels: 1, or -1 for the last. With 0, the whole tensor is one channel.
  int64_t count = 0;  // Of elements in each channel.
  Floats lows, highs, means, mean_squares;  // The lows are at most 0, and the highs at least 0.
  std::vector<uint32_t> histograms;         // Of the elements other than 0.
  // What each channel has been divided by since it was observed. All but the histograms already allow for it.
  Floats divisors;

  ChannelStatistics() = default;
  ChannelStatistics(int axis, int64_t channels);
  int64_t channels() const { return std::ssize(lows); }
  // `data` is [outer, channels, inner]. Infinities and NaN count as 0.
  void add(const float* data, int64_t outer, int64_t inner);
  void divide(const Floats& by);
};

enum class RangeMethod : uint8_t { least_error, percentile, min_max };

struct Range {
  float low = 0, high = 0;
};

// The range for the whole tensor. Nothing outside `useful` matters to its readers.
Range choose_range(const ChannelStatistics& statistics, RangeMethod method, Range useful);

}  // namespace onnxc::core::quantize
