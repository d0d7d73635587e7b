#include "quantize/kernels/balance.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onnxc::core::quantize {
namespace {

// 0, 1/4, 1/2 and 3/4. With 1, every channel would reach the end of the range, and new samples would often pass it.
constexpr size_t kPowers = 4;
// A channel that calibration barely woke may be wider on other samples.
constexpr float kNarrowestChannel = 1.0F / 64;
// About 70 levels for each sign, and error feedback removes half of what they cost.
constexpr double kWeightLevels = 100;

using Candidates = std::array<Floats, kPowers>;
using Errors = std::array<double, kPowers>;

double activation_step(const ChannelStatistics& input, const Floats& divisors) {
  double low = 0, high = 0;
  for (int64_t c = 0; c < input.channels(); ++c) {
    low = std::min<double>(low, input.lows[c] / divisors[c]);
    high = std::max<double>(high, input.highs[c] / divisors[c]);
  }
  return (high - low) / 255;
}

// The squared error of the layer's results for each candidate, but for a common factor.
Errors predict_errors(const Reader& reader, const Candidates& candidates) {
  const MatrixShape& shape = reader.weights.shape;
  const int64_t width = shape.columns / shape.taps;
  Errors steps{}, total{};
  Candidates input_energies;  // Of each group.
  for (size_t k = 0; k < candidates.size(); ++k) {
    steps[k] = activation_step(*reader.input, candidates[k]);
    input_energies[k].resize(shape.groups);
    for (int64_t c = 0; c < reader.input->channels(); ++c) {
      input_energies[k][c / width] +=
          static_cast<float>(shape.taps) * reader.input->mean_squares[c] / (candidates[k][c] * candidates[k][c]);
    }
  }
  std::vector<Errors> by_row(shape.rows);
  for_each_row(reader.weights, [&](int64_t row, const float* weights) {
    const int64_t first = shape.first_channel(row);
    for (size_t k = 0; k < candidates.size(); ++k) {
      const float* divisor = &candidates[k][first];
      float peak = 0, energy = 0;
      for (int64_t i = 0; i < shape.columns; ++divisor) {
        for (int64_t tap = 0; tap < shape.taps; ++tap, ++i) {
          const float square = weights[i] * *divisor * weights[i] * *divisor;
          peak = std::max(peak, square);
          energy += square;
        }
      }
      by_row[row][k] =
          steps[k] * steps[k] * energy + peak / (kWeightLevels * kWeightLevels) * input_energies[k][first / width];
    }
  });
  for (const Errors& errors : by_row) {
    for (size_t k = 0; k < total.size(); ++k) total[k] += errors[k];
  }
  return total;
}

Candidates candidate_divisors(const std::vector<Reader>& readers) {
  Floats widths(readers.front().input->channels(), kNarrowestChannel);
  for (const Reader& reader : readers) {
    const auto reach = [&](size_t c) { return std::max(-reader.input->lows[c], reader.input->highs[c]); };
    float widest = 0;
    for (size_t c = 0; c < widths.size(); ++c) widest = std::max(widest, reach(c));
    for (size_t c = 0; c < widths.size() && widest > 0; ++c) widths[c] = std::max(widths[c], reach(c) / widest);
  }
  Candidates candidates;
  for (const float width : widths) {
    // By square roots, which unlike pow() are the same in every library.
    const float half = std::sqrt(width), quarter = std::sqrt(half);
    const std::array powers{1.0F, quarter, half, half * quarter};
    for (size_t k = 0; k < powers.size(); ++k) candidates[k].push_back(powers[k]);
  }
  return candidates;
}

}  // namespace

Balance balance_channels(const std::vector<Reader>& readers) {
  const Candidates candidates = candidate_divisors(readers);
  // The layers that do the most work are the ones that will be quantized.
  Errors shares{};
  for (const Reader& reader : readers) {
    const Errors errors = predict_errors(reader, candidates);
    if (!(errors[0] > 0) || !std::isfinite(errors[0])) continue;
    const double work = static_cast<double>(reader.input->count) * static_cast<double>(reader.weights.tensor.size());
    for (size_t k = 0; k < shares.size(); ++k) shares[k] += work * errors[k] / errors[0];
  }
  const size_t best = std::min_element(shares.begin(), shares.end()) - shares.begin();
  return {candidates[best], best == 0 ? 1 : shares[best] / shares[0]};
}

}  // namespace onnxc::core::quantize
