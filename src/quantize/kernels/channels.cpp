#include "quantize/kernels/channels.h"

#include <bit>
#include <cmath>

#include "quantize/kernels/lanes.h"
#include "support/parallel.h"

namespace onnxc::core::quantize {
namespace {

constexpr int32_t kBinsPerSign = kHistogramBins / 2;
// A float's exponent and first two mantissa bits are its bin.
constexpr int32_t kBinShift = 21, kFirstBin = (127 - 12) * 4;
constexpr double kTailShare = 1e-4;  // What RangeMethod::percentile leaves out at each end.

int32_t bin_of(float x) {
  const auto bits = std::bit_cast<int32_t>(x);
  return std::clamp(((bits & INT32_MAX) >> kBinShift) - kFirstBin, 0, kBinsPerSign - 1) + (bits < 0 ? kBinsPerSign : 0);
}

float middle_of_bin(int32_t bin) { return std::bit_cast<float>((bin + kFirstBin) << kBinShift | 1 << (kBinShift - 1)); }

// The elements of one sign from all channels, in equal bins from 0 to `end`. Each counts as much as an error in it
// would have before its channel was divided.
struct Tail {
  static constexpr int kBins = 512;
  double end = 0, total = 0;
  std::vector<double> weights = std::vector<double>(kBins);

  double value(int bin) const { return end * (bin + 1) / kBins; }
  double clipping_error(double limit) const {
    double error = 0;
    for (int i = kBins - 1; i >= 0 && value(i) > limit; --i) error += weights[i] * std::pow(value(i) - limit, 2);
    return error;
  }
  double percentile(double left_out) const {
    int i = kBins - 1;
    for (; i > 0 && weights[i] <= left_out; --i) left_out -= weights[i];
    return value(i);
  }
};

Tail merge_channels(const ChannelStatistics& statistics, bool is_negative, float useful) {
  const Floats& ends = is_negative ? statistics.lows : statistics.highs;
  Tail tail;
  for (const float end : ends) tail.end = std::max<double>(tail.end, std::min(std::abs(end), useful));
  for (int64_t c = 0; c < statistics.channels() && tail.end > 0; ++c) {
    const uint32_t* counts = &statistics.histograms[c * kHistogramBins + (is_negative ? kBinsPerSign : 0)];
    const double divisor = statistics.divisors[c];
    bool is_outermost = true;
    for (int32_t bin = kBinsPerSign - 1; bin >= 0; --bin) {
      if (!counts[bin]) continue;
      const double value = is_outermost ? std::abs(ends[c]) : middle_of_bin(bin) / divisor;
      const double weight = counts[bin] * divisor * divisor;
      tail.weights[static_cast<int>(std::min(value / tail.end * Tail::kBins, Tail::kBins - 1.0))] += weight;
      tail.total += weight;
      is_outermost = false;
    }
  }
  return tail;
}

}  // namespace

ChannelStatistics::ChannelStatistics(int axis, int64_t channels)
    : axis(axis),
      lows(channels),
      highs(channels),
      means(channels),
      mean_squares(channels),
      histograms(channels * kHistogramBins),
      divisors(channels, 1) {}

void ChannelStatistics::add(const float* data, int64_t outer, int64_t inner) {
  constexpr int64_t kChannelsAtOnce = 16;
  const int64_t width = channels(), added = outer * inner;
  if (added == 0) return;
  const uint32_t increment = count == 0 || count + added <= UINT32_MAX ? 1 : 0;  // A full histogram stays as it is.
  parallel_for(blocks_in(width, kChannelsAtOnce), [&](int64_t piece) {
    for (int64_t c = piece * kChannelsAtOnce; c < std::min(width, (piece + 1) * kChannelsAtOnce); ++c) {
      uint32_t* histogram = &histograms[c * kHistogramBins];
      float low = lows[c], high = highs[c];
      double sum = 0, squares = 0;
      for (int64_t i = 0; i < outer; ++i) {
        const float* run = data + (i * width + c) * inner;
        for (int64_t j = 0; j < inner; ++j) {
          const float x = std::isfinite(run[j]) ? run[j] : 0;
          low = std::min(low, x), high = std::max(high, x);
          sum += x, squares += double{x} * x;
          histogram[bin_of(x)] += x != 0 ? increment : 0;
        }
      }
      const auto before = static_cast<double>(count), after = static_cast<double>(count + added);
      lows[c] = low, highs[c] = high;
      means[c] = static_cast<float>((means[c] * before + sum) / after);
      mean_squares[c] = static_cast<float>((mean_squares[c] * before + squares) / after);
    }
  });
  count += added;
}

void ChannelStatistics::divide(const Floats& by) {
  for (int64_t c = 0; c < channels(); ++c) {
    lows[c] /= by[c], highs[c] /= by[c], means[c] /= by[c];
    mean_squares[c] /= by[c] * by[c];
    divisors[c] *= by[c];
  }
}

Range choose_range(const ChannelStatistics& statistics, RangeMethod method, Range useful) {
  const Tail below = merge_channels(statistics, true, -useful.low),
             above = merge_channels(statistics, false, useful.high);
  const double total = below.total + above.total;
  double low = below.end, high = above.end;
  if (method == RangeMethod::percentile) {
    low = below.percentile(total * kTailShare);
    high = above.percentile(total * kTailShare);
  }
  // Rounding to steps of size s has a mean squared error of s^2 / 12. The two ends are improved in turns.
  const auto best_end = [&](const Tail& tail, double other_end) {
    double best = tail.end, least_error = INFINITY;
    for (int bin = Tail::kBins - 1; bin >= 0; bin -= 8) {
      const double end = tail.value(bin);
      const double error = total * std::pow((end + other_end) / 255, 2) / 12 + tail.clipping_error(end);
      if (error < least_error) least_error = error, best = end;
    }
    return best;
  };
  for (int round = 0; round < 2 && method == RangeMethod::least_error; ++round) {
    high = best_end(above, low);
    low = best_end(below, high);
  }
  return {static_cast<float>(-low), static_cast<float>(high)};
}

}  // namespace onnxc::core::quantize
