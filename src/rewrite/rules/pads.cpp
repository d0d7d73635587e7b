// Pad, and the operators that can pad by themselves.
#include <algorithm>
#include <cmath>

#include "rewrite/match.h"
#include "rewrite/repairs.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

struct ConstantPad {
  Value* data;
  Ints amounts;
  double fill;
};

// A constant-mode Pad that crops nothing.
std::optional<ConstantPad> pad_behind(const Rewriter& rw, const Value* value) {
  const Node* pad = rw.producer(value, Op::Pad);
  const std::optional<int> rank = pad ? rw.rank(pad->input(0)) : std::nullopt;
  const std::optional<Ints> amounts = rank ? op::Pad(*pad).amounts(*rank) : std::nullopt;
  const std::optional<double> fill = amounts ? op::Pad(*pad).fill() : std::nullopt;
  const auto is_unusual = [](int64_t amount) { return amount < 0 || amount > INT32_MAX; };
  if (!fill || std::any_of(amounts->begin(), amounts->end(), is_unusual)) return std::nullopt;
  return ConstantPad{pad->input(0), *amounts, *fill};
}

// Pad(Pad(x, a), b) -> Pad(x, a + b)
// Sound: both add the same number and crop nothing. Equal constants are one value, so comparing operands compares bits.
bool collapse_pads(Rewriter& rw, Node& outer) {
  const Node* inner = rw.sole_producer(outer.input(0), Op::Pad);
  const auto first = inner ? pad_behind(rw, inner->output()) : std::nullopt;
  auto second = first ? pad_behind(rw, outer.output()) : std::nullopt;
  if (!second || first->fill != second->fill || std::signbit(first->fill) != std::signbit(second->fill)) return false;
  if (is_integer(rw.type(first->data)) && inner->input(2) != outer.input(2)) return false;
  std::transform(first->amounts.begin(), first->amounts.end(), second->amounts.begin(), second->amounts.begin(),
                 std::plus());
  Value* fill = outer.attribute("value") ? rw.scalar(ElemType::float32, second->fill) : outer.input(2);
  return rw.replace(outer, rw.pad(first->data, second->amounts, "constant", fill));
}

// Whether the padding that the operator would do itself gives the same result as `pad`.
bool pads_alike(const Rewriter& rw, const Node& window, const ConstantPad& pad, bool pads_already) {
  if (window.is(Op::Conv)) return pad.fill == 0;
  if (window.is(Op::ConvInteger)) return pad.fill == (window.input(2) ? constant_scalar(window.input(2)) : 0.0);
  const Ints dilations = window.ints_attribute("dilations");
  if (flag_attribute(window, "ceil_mode") ||
      std::any_of(dilations.begin(), dilations.end(), [](int64_t d) { return d != 1; })) {
    return false;
  }
  if (window.is(Op::AveragePool))
    return pad.fill == 0 && (!pads_already || flag_attribute(window, "count_include_pad"));
  // Every window holds a real element, which wins against a fill that is no larger.
  return !has_further_results(window) && (pad.fill == -INFINITY || (pad.fill == 0 && rw.producer(pad.data, Op::Relu)));
}

bool excludes_minus_infinity(const Rewriter& rw, const Value* value) {
  const Node* node = rw.producer(value);
  if (node && node->is(Op::Clip)) return op::Clip(*node).bounds().value_or(ClipBounds{-INFINITY, 0}).low > -INFINITY;
  return node && (node->is(Op::Relu) || node->is(Op::Abs) || node->is(Op::Sigmoid) || node->is(Op::Tanh) ||
                  node->is(Op::HardSigmoid) || node->is(Op::HardSwish) || node->is(Op::Gelu));
}

// Conv(Pad(x)) -> Conv(x, pads), and the same for pools
// Sound: Conv pads with zeros, ConvInteger with its zero point, AveragePool with zeros if told to count them, and
// MaxPool ignores its padding.
bool fold_pads_into_windows(Rewriter& rw, Node& window) {
  const std::optional<ConstantPad> pad = pad_behind(rw, window.input(0));
  if (!pad || pad->amounts.size() < 6) return false;
  const bool pools = !window.is(Op::Conv) && !window.is(Op::ConvInteger);
  const std::string_view auto_pad = op::Conv(window).auto_pad();
  if (auto_pad != "NOTSET" && auto_pad != "VALID") return rw.decline("auto_pad depends on the padded size");
  const size_t rank = pad->amounts.size() / 2, spatial = rank - 2;
  Ints pads = op::Conv(window).pads(spatial);
  const Ints kernel = op::Conv(window).kernel_shape();
  if (pads.size() != 2 * spatial || (pools && kernel.size() != spatial)) return false;
  if (!pads_alike(rw, window, *pad, pads != Ints(2 * spatial))) return rw.decline("the operator would pad differently");
  for (size_t side = 0; side < 2; ++side) {
    if (pad->amounts[side * rank] != 0 || pad->amounts[side * rank + 1] != 0)
      return rw.decline("it pads batch or channels");
    for (size_t i = 0; i < spatial; ++i) {
      pads[side * spatial + i] += pad->amounts[side * rank + 2 + i];
      if (pools && pads[side * spatial + i] >= kernel[i]) return rw.decline("a window would hold only padding");
    }
  }
  const Shape& shape = *rw.shape(pad->data);
  if (pools && !std::all_of(shape.begin() + 2, shape.end(), is_positive)) {
    return rw.decline("pools refuse an empty image, which padding makes acceptable");
  }
  for (size_t i = 0; window.is(Op::AveragePool) && i < spatial; ++i) {
    if (!proved_less_equal(kernel[i], shape[2 + i] + pads[i] + pads[spatial + i])) {
      return rw.decline("a window may overhang the padded image, and runtimes then differ in what they count");
    }
  }
  Attributes changes{{"pads", std::move(pads)}};
  if (window.is(Op::MaxPool) && !excludes_minus_infinity(rw, pad->data)) {
    // The vectorized kernels that serve row-major indices pad with the lowest float, which beats a real -inf. The
    // general one is right, but slower than the Pad on all but the smallest images.
    constexpr int64_t kSmallImage = 256;
    if (spatial != 2 || rw.opset() < 8 || !proved_less_equal(product(shape), kSmallImage))
      return rw.decline("a window that holds only -inf could give the lowest finite number");
    changes.emplace_back("storage_order", 1);
  }
  if (auto_pad == "VALID") changes.emplace_back("auto_pad", "NOTSET");
  if (window.is(Op::AveragePool)) changes.emplace_back("count_include_pad", 1);
  Values inputs = window.inputs();
  inputs[0] = pad->data;
  return rw.replace(window, rw.rebuild(window, std::move(inputs), changes).outputs());
}

// a pool with ceil_mode whose last window would start past the image -> one that asks for no such window
// Sound: that window is not computed, as opset 22 spells out. Before it ONNX's inference counts the window, and once a
// simpler graph shows it the sizes, it would declare a shape that fails the nodes after the pool.
bool drop_windows_past_the_end(Rewriter& rw, Node& pool) {
  const op::Conv window(pool);
  const Ints kernel = window.kernel_shape();
  const size_t spatial = kernel.size();
  if (rw.opset() >= 22 || !flag_attribute(pool, "ceil_mode")) return false;
  const Ints strides = window.strides(spatial), dilations = window.dilations(spatial);
  if (ceil_mode_changes_nothing(pool))
    return rw.replace(pool, rw.rebuild(pool, pool.inputs(), {{"ceil_mode", 0}}).outputs());
  if (window.pads_to_same_size()) return false;
  if (rw.rank(pool.input(0)) != std::ssize(kernel) + 2) return false;
  const Ints pads = window.pads(spatial);
  Ints trimmed = pads, padded = pads;  // The latter has ceil_mode's last windows without it.
  bool needs_ceil_mode = false, may_pad = !flag_attribute(pool, "count_include_pad");
  for (size_t i = 0; i < spatial; ++i) {
    const std::optional<int64_t> size = constant_dim(rw, pool.input(0), static_cast<int64_t>(i) + 2);
    const int64_t room = size.value_or(0) + pads[i] + pads[spatial + i] - (kernel[i] - 1) * dilations[i] - 1;
    const int64_t excess = room % strides[i];
    if (size && room >= 0 && room - excess + strides[i] >= *size + pads[i]) {
      trimmed[spatial + i] -= excess;
    } else {
      needs_ceil_mode |= size ? excess != 0 : strides[i] > 1;
      padded[spatial + i] += (strides[i] - excess) % strides[i];
      may_pad &= (size || strides[i] == 1) && room >= 0 && padded[spatial + i] < kernel[i];
    }
  }
  if (trimmed == pads) return false;
  if (needs_ceil_mode && std::ranges::min(trimmed) < 0) {
    if (!may_pad) return rw.decline("another axis needs ceil_mode");
    const Attributes changes{{"pads", padded}, {"ceil_mode", 0}, {"auto_pad", std::string("NOTSET")}};
    return rw.replace(pool, rw.rebuild(pool, pool.inputs(), changes).outputs());
  }
  const Attribute change = needs_ceil_mode ? Attribute("pads", trimmed) : Attribute("ceil_mode", 0);
  return rw.replace(pool, rw.rebuild(pool, pool.inputs(), {change}).outputs());
}

}  // namespace

Rules rules_for_pads() {
  return {
      {"collapse-pads", "Merges consecutive Pads with one fill value", Exactness::bitwise, {Op::Pad}, collapse_pads},
      {"fold-pads-into-windows",
       "Moves a Pad into the pads of Conv, AveragePool or MaxPool",
       Exactness::rounding,
       {Op::Conv, Op::ConvInteger, Op::AveragePool, Op::MaxPool},
       fold_pads_into_windows},
      {"drop-windows-past-the-end",
       "Removes a pool's ceil_mode or padding that only asks for a window outside the image",
       Exactness::bitwise,
       {Op::AveragePool, Op::MaxPool, Op::LpPool},
       drop_windows_past_the_end},
  };
}

}  // namespace onnxc::core
