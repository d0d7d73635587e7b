#include "quantize/forms.h"

#include <algorithm>
#include <cmath>

#include "quantize/integer_ops.h"
#include "quantize/kernels/lanes.h"
#include "quantize/kernels/rounding.h"

namespace onnxc::core::quantize {
namespace {

// The longest sum of uint8 by int8 products that surely fits in int32.
constexpr int64_t kLongestIntegerSum = INT32_MAX / (255 * 127);

std::string obstacle_to_integers(Scheme scheme, const Layer& layer, const Forms& forms, const Statistics& statistics) {
  if (layer.kind != LayerKind::convolution && layer.kind != LayerKind::matmul) return "it has no integer kernel";
  if (layer.weight().type() != ElemType::float32) return "it computes in float16, and integer kernels take float32";
  if (layer.decides_size) return "its result decides the size of a later tensor";
  if (layer.shape.columns > kLongestIntegerSum) return "its sums could overflow 32 bits";
  if (scheme != Scheme::static_int8) {
    if (!forms.dynamic) return "the target has no fast dynamic kernel";
    if (layer.sliding_axis()) return {};
    if (layer.kind != LayerKind::matmul && !layer.is_pointwise()) return "it needs ranges from samples";
    if (scheme == Scheme::dynamic_rows && !least_row_peak(layer, statistics)) return "its input is not mostly positive";
    return {};
  }
  const bool rounds_result = layer.kind == LayerKind::convolution;
  if (!statistics.of(layer.input_name) || (rounds_result && !statistics.of(after_clamp(layer.output())->name)))
    return "no sample gave ranges for it";
  return {};
}

std::string obstacle_to_int4(const Layer& layer, const Forms& forms) {
  const bool is_table =
      layer.kind == LayerKind::embedding && forms.packed_int4 && layer.shape.columns % kInt4Block == 0;
  if (layer.kind != LayerKind::matmul && !is_table) return "it has no 4-bit form on the target";
  if (layer.is_shared) return "its weight is shared";
  if (!forms.packed_int4 && layer.node->opset() < 21) return "it needs opset 21 for 4 bits";
  return {};
}

}  // namespace

Forms::Forms(const Target& target)
    : dynamic(target.primary().prefers("dynamic-int8")),
      full_range(target.prefers("full-range-int8")),
      packed_int4(target.prefers("packed-int4")) {}

std::optional<float> least_row_peak(const Layer& layer, const Statistics& statistics) {
  const ChannelStatistics* input = statistics.of_input(layer);
  if (!input) return std::nullopt;
  const float low = std::ranges::min(input->lows), high = std::ranges::max(input->highs);
  if (high <= -8 * low) return std::nullopt;
  return std::max(-4 * low, high / 1024);
}

std::string obstacle_to(Scheme scheme, const Layer& layer, const Forms& forms, const Statistics& statistics) {
  if (scheme == Scheme::unchanged) return {};
  if (!std::isfinite(layer.largest_weight)) return "its weight holds an infinity or a NaN";
  if (layer.node->opset() < 13) return "it needs opset 13, to which the model could not be converted";
  switch (scheme) {
    case Scheme::float16:
      if (layer.weight().type() == ElemType::float16) return "it is float16 already";
      return layer.largest_weight > 65504 || layer.largest_weight < 1e-3F ? "its weight is out of float16's range" : "";
    case Scheme::int8:
      return {};
    case Scheme::int4:
      return obstacle_to_int4(layer, forms);
    default:
      return obstacle_to_integers(scheme, layer, forms, statistics);
  }
}

int64_t stored_bytes(Scheme scheme, const Layer& layer) {
  constexpr int64_t kNodeBytes = 50;
  const int64_t rows = layer.shape.rows, size = rows * layer.shape.columns;
  switch (scheme) {
    case Scheme::unchanged:
      return layer.weight().byte_size();
    case Scheme::float16:
      return 2 * size + kNodeBytes;
    case Scheme::int4:
      return rows * blocks_in(layer.shape.columns, kInt4Block) * (kInt4Block + 5) / 2 + 4 * kNodeBytes;
    default:
      return size + 4 * rows + 3 * kNodeBytes;
  }
}

}  // namespace onnxc::core::quantize
