// QuantizeLinear and DequantizeLinear. The quantization itself is never undone.
#include <cmath>

#include "ops/traits.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// One scale and zero point for a whole tensor of 8-bit integers.
struct Grid {
  ElemType type;
  double scale, zero_point;
  bool operator==(const Grid&) const = default;
  double lowest() const { return type == ElemType::int8 ? -128 : 0; }
};

std::optional<Grid> grid_of(const Rewriter& rw, const Node& node) {
  const ElemType type = rw.type(node.is(Op::QuantizeLinear) ? node.output() : node.input(0));
  const std::optional<double> scale = constant_scalar(node.input(1));
  const std::optional<double> zero_point = node.input(2) ? constant_scalar(node.input(2)) : 0.0;
  const bool in_float = rw.type(node.input(1)) == ElemType::float32 && int_attribute(node, "precision") == 0 &&
                        rw.type(node.is(Op::QuantizeLinear) ? node.input(0) : node.output()) == ElemType::float32;
  if ((type != ElemType::int8 && type != ElemType::uint8) || !scale || !zero_point || !in_float) return std::nullopt;
  return *scale > 1e-30 && *scale < 1e30 ? std::optional(Grid{type, *scale, *zero_point}) : std::nullopt;
}

// Quantize(Dequantize(q)) -> q, and Quantize(reshape(Dequantize(q))) -> reshape(q), on one grid
// Sound: a point of the grid rounds to itself, as float has far more than 8 bits.
bool remove_requantization(Rewriter& rw, Node& quantize) {
  const Node* reshape = rw.sole_producer(quantize.input(0));
  if (reshape && !(is_reshape_like(reshape->op()) && rw.has(reshape->op(), rw.type(quantize.output()))))
    reshape = nullptr;
  const Node* dequantize = rw.producer(reshape ? reshape->input(0) : quantize.input(0), Op::DequantizeLinear);
  const std::optional<Grid> grid = dequantize ? grid_of(rw, quantize) : std::nullopt;
  if (!grid) return false;
  if (grid != grid_of(rw, *dequantize)) return rw.decline("the scales or zero points differ");
  if (!reshape) return rw.replace(quantize, dequantize->input(0));
  Values inputs = reshape->inputs();
  inputs[0] = dequantize->input(0);
  return rw.replace(quantize, rw.rebuild(*reshape, std::move(inputs)).output());
}

// Quantize(Relu(x)) -> Quantize(x), and the same for Clip
// Sound: quantizing saturates, here at or inside the bounds.
bool drop_clips_before_quantize(Rewriter& rw, Node& quantize) {
  const Node* clip = rw.producer(quantize.input(0));
  if (!clip || !(clip->is(Op::Relu) || clip->is(Op::Clip))) return false;
  const std::optional<ClipBounds> bounds = clip->is(Op::Relu) ? ClipBounds{0, INFINITY} : op::Clip(*clip).bounds();
  const std::optional<Grid> grid = grid_of(rw, quantize);
  if (!bounds || !grid) return false;
  constexpr double kWithinRounding = 0.25;
  const auto position = [&](double bound) { return bound / grid->scale + grid->zero_point - grid->lowest(); };
  if (!(position(bounds->low) <= kWithinRounding && position(bounds->high) >= 255 - kWithinRounding)) {
    return rw.decline("the quantized range is wider than the bounds");
  }
  return rw.set_input(quantize, 0, clip->input(0));
}

}  // namespace

Rules rules_for_quantization() {
  return {
      {"remove-requantization",
       "Removes a DequantizeLinear and QuantizeLinear on the same grid",
       Exactness::bitwise,
       {Op::QuantizeLinear},
       remove_requantization},
      {"drop-clips-before-quantize",
       "Removes a Relu or Clip that the saturation of QuantizeLinear repeats",
       Exactness::bitwise,
       {Op::QuantizeLinear},
       drop_clips_before_quantize},
  };
}

}  // namespace onnxc::core
