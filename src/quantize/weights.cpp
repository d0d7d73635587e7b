#include "quantize/weights.h"

#include "eval/evaluate.h"
#include "quantize/kernels/balance.h"
#include "support/progress.h"

namespace onnxc::core::quantize {
namespace {

// A Mul costs a few percent of its layer's time, so it has to remove this much of the error.
constexpr double kWorthwhileError = 0.6;

}  // namespace

const Floats& Weights::smoothing(const Layer& layer) {
  const auto [entry, is_new] = smoothings_.try_emplace(layer.name);
  const ChannelStatistics* input = statistics_.of_input(layer);
  if (is_new && input && !layer.is_shared) {
    Balance balance = balance_channels({{layer.matrix(), input}});
    if (balance.error < kWorthwhileError) entry->second = std::move(balance.divisors);
  }
  return entry->second;
}

std::function<std::shared_ptr<const Scales>()> Weights::scales_on_demand(const Layer& layer, const Matrix& matrix,
                                                                         Grid grid) {
  return [recent = recent_, name = layer.name, matrix, grid] {
    const std::lock_guard lock(recent->mutex);
    if (!recent->scales || recent->layer != name) {
      recent->scales = std::make_shared<const Scales>(choose_scales(matrix, grid));
      recent->layer = name;
    }
    return recent->scales;
  };
}

RoundedWeight Weights::rounded(const Layer& layer, Grid grid, const Packing& packing, bool is_smoothed) {
  const auto key = std::tuple(layer.name, grid, packing.dims, packing.is_transposed, is_smoothed);
  if (const auto found = rounded_.find(key); found != rounded_.end()) return found->second;
  checkpoint();
  const Matrix matrix{layer.weight(), layer.shape, is_smoothed ? smoothing(layer) : Floats()};
  const ChannelStatistics* input = statistics_.of_input(layer);
  const bool is_streamed = !input && grid == Grid::uint4;
  auto scales = is_streamed ? nullptr : std::make_shared<const Scales>(choose_scales(matrix, grid));
  const auto pack = [packing, shape = layer.shape](const Codes& codes) {
    MatrixShape stored = shape;
    stored.is_transposed = packing.is_transposed;
    if (packing.dims.size() == 2) stored.taps = 1;
    return arrange(packing.is_unfolded ? by_tap(codes, shape) : codes, stored, packing.type, packing.dims);
  };
  RoundedWeight result{{}, [scales] { return scales; }, layer.bias()};
  if (is_streamed) result.scales = scales_on_demand(layer, matrix, grid);
  if (!input) {
    const auto compute = [=, get = result.scales] { return pack(round_weights(matrix, grid, *get(), {})); };
    result.codes = deferred(packing.type, packing.dims, std::span(&matrix.tensor, 1), compute);
    return result;
  }

  Floats means = input->means, divisors = input->divisors;
  for (size_t c = 0; c < matrix.channel_factors.size(); ++c) {
    means[c] /= matrix.channel_factors[c];
    divisors[c] *= matrix.channel_factors[c];
  }
  std::vector<Feedback> feedback;
  if (const Moments* moments = statistics_.moments(layer)) {
    Floats by_column;
    for (const float divisor : divisors) by_column.insert(by_column.end(), layer.shape.taps, divisor);
    feedback = plan_feedback(*moments, by_column);
  }
  const Codes codes = round_weights(matrix, grid, *scales, feedback);
  // Each result of a transposed convolution sums only some of its taps, so no one correction fits them all.
  if (layer.kind != LayerKind::transposed_convolution) {
    const Floats shortfall = mean_shortfall(matrix, *scales, codes, means);
    for (size_t row = 0; row < shortfall.size(); ++row) result.bias[row] += shortfall[row];
  }
  result.codes = pack(codes);
  return rounded_[key] = std::move(result);
}

}  // namespace onnxc::core::quantize
