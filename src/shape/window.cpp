// Shape rules for operators that slide a window: convolutions and pooling.
#include <algorithm>

#include "shape/rules.h"
#include "support/limits.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// One spatial axis.
struct WindowAxis {
  Expr extent;  // Of the dilated kernel.
  int64_t stride, dilation, pad_before;
  Expr padding;  // Before and after.
};

Ints per_axis(ShapeContext& cx, std::string_view name, size_t count, int64_t fallback, int64_t lowest) {
  Ints numbers = cx.ints_attribute(name);
  if (numbers.empty()) numbers.assign(count, fallback);
  if (numbers.size() != count) {
    cx.fail(cat(quote(name), " of ", cx.node().op_type(), " has ", counted(std::ssize(numbers), "number"),
                " but needs ", count));
  }
  for (const int64_t number : numbers) {
    if (number < lowest)
      cx.fail(cat(quote(name), " of ", cx.node().op_type(), " holds ", number, ", but the least is ", lowest));
  }
  return numbers;
}

bool pads_to_same_size(const ShapeContext& cx) { return cx.string_attribute("auto_pad").starts_with("SAME"); }

std::vector<WindowAxis> window_axes(ShapeContext& cx, const Shape& kernel) {
  const size_t count = kernel.size();
  const Ints strides = per_axis(cx, "strides", count, 1, 1), dilations = per_axis(cx, "dilations", count, 1, 1);
  Ints pads = per_axis(cx, "pads", 2 * count, 0, INT32_MIN);
  if (cx.string_attribute("auto_pad") == "VALID") pads.assign(2 * count, 0);
  std::vector<WindowAxis> axes;
  axes.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    axes.push_back(
        {(kernel[i] - 1) * dilations[i] + 1, strides[i], dilations[i], pads[i], Expr(pads[i]) + pads[count + i]});
  }
  return axes;
}

// The rank that a convolution's data and weights share, if anything tells it.
std::optional<int> convolution_rank(ShapeContext& cx, int weights) {
  for (const int i : {0, weights}) {
    if (const Shape* shape = cx.shape_of_min_rank(i, 3)) return rank_of(*shape);
  }
  const size_t spatial = cx.ints_attribute("kernel_shape").size();
  return spatial > 0 && spatial < kMaxRank ? std::optional(static_cast<int>(spatial) + 2) : std::nullopt;
}

Shape kernel_of(ShapeContext& cx, const Shape& weights) {
  Shape kernel = dims_between(weights, 2, rank_of(weights));
  const Ints written = per_axis(cx, "kernel_shape", kernel.size(), 0, 0);
  for (size_t i = 0; i < kernel.size(); ++i) {
    if (written[i] != 0) kernel[i] = cx.require_equal(written[i], kernel[i], "'kernel_shape' to match its weights");
  }
  return kernel;
}

template <int kWeights>
void convolution(ShapeContext& cx) {
  convolution_shape(cx, kWeights);
}

void conv_transpose(ShapeContext& cx) {
  const std::optional<int> rank = convolution_rank(cx, 1);
  if (!rank) return;
  const Shape x = cx.shape_of_rank(0, *rank), w = cx.shape_of_rank(1, *rank);
  cx.require_equal(x[1], w[0], "its input's channels to match its weights");
  const std::vector<WindowAxis> axes = window_axes(cx, kernel_of(cx, w));
  const Ints extra = per_axis(cx, "output_padding", axes.size(), 0, 0), asked = cx.ints_attribute("output_shape");
  Shape result{x[0], w[1] * cx.positive_attribute("group", 1)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const Expr size = x[i + 2], reach = axis.extent + extra[i];
    if (asked.size() >= axes.size()) {
      result.emplace_back(asked[asked.size() - axes.size() + i]);
    } else if (pads_to_same_size(cx)) {
      // With a kernel shorter than the stride, some runtimes give less than the standard.
      result.push_back(proved_less_equal(axis.stride, reach) ? size * axis.stride : cx.unknown());
    } else {
      result.push_back((size - 1) * axis.stride + reach - axis.padding);
    }
  }
  cx.set_shape(std::move(result));
}

Expr pooled_size(ShapeContext& cx, Expr size, const WindowAxis& axis) {
  // Some runtimes leave the dilation out when they work out the padding.
  if (pads_to_same_size(cx)) {
    const Expr count = ceil_div(size, axis.stride);
    // Before opset 22, ONNX's inference lets ceil_mode add a window where the stride is longer than the kernel.
    const bool is_disputed = cx.flag("ceil_mode") && cx.opset() < 22 && size.is_constant() &&
                             proved_less(count, ceil_div(size - axis.extent, axis.stride) + 1);
    return axis.dilation == 1 && !is_disputed ? count : cx.unknown();
  }
  const Expr room = size + axis.padding - axis.extent;
  if (!cx.flag("ceil_mode")) {
    // Runtimes divide toward zero, so an input a little shorter than the window still gives one result.
    if (bounds(room).low > -axis.stride) return floor_div(maximum(room, 0), axis.stride) + 1;
    if (room.is_constant()) return room.offset() / axis.stride + 1;
    return maximum(floor_div(room, axis.stride) + 1, minimum(ceil_div(room, axis.stride) + 1, 1));
  }
  const Expr rounded = ceil_div(room, axis.stride) + 1;
  // A last window that would start in the padding is dropped. Opset 22 says so; before it runtimes differ.
  const Expr trimmed = maximum(rounded - 1, minimum(rounded, ceil_div(size + axis.pad_before, axis.stride)));
  return cx.opset() < 22 && rounded.is_constant() && rounded != trimmed ? cx.unknown() : trimmed;
}

void max_unpool(ShapeContext& cx) {
  const Ints kernel = cx.ints_attribute("kernel_shape");
  Shape result = cx.shape_of_rank(0, static_cast<int>(kernel.size()) + 2);
  if (cx.has(2)) return cx.set_shape(cx.list(2).value_or(cx.unknown_shape(result.size())));
  const std::vector<WindowAxis> axes = window_axes(cx, Shape(kernel.begin(), kernel.end()));
  for (size_t i = 0; i < axes.size(); ++i) {
    result[i + 2] = (result[i + 2] - 1) * axes[i].stride + axes[i].extent - axes[i].padding;
  }
  cx.set_shape(std::move(result));
}

void col2im(ShapeContext& cx) {
  const Shape columns = cx.shape_of_rank(0, 3);
  const std::optional<Exprs> image = cx.list(1), block = cx.list(2);
  if (!image) return;
  const Expr area = block ? product(*block) : 0;
  cx.set_shape(joined_dims({columns[0], bounds(area).low >= 1 ? floor_div(columns[1], area) : cx.unknown()}, *image));
}

}  // namespace

void convolution_shape(ShapeContext& cx, int weights) {
  const std::optional<int> rank = convolution_rank(cx, weights);
  if (!rank) return;
  const Shape x = cx.shape_of_rank(0, *rank), w = cx.shape_of_rank(weights, *rank);
  cx.require_equal(x[1], w[1] * cx.positive_attribute("group", 1),
                   "its input's channels to match its weights and groups");
  if (const Shape* bias = cx.op() == Op::Conv ? cx.shape(2) : nullptr) {
    cx.require_equal(product(*bias), w[0], "as many biases as output channels");
  }
  Shape result{x[0], w[0]};
  for (const WindowAxis& axis : window_axes(cx, kernel_of(cx, w))) {
    const Expr size = x[result.size()], room = size + axis.padding - axis.extent;
    if (pads_to_same_size(cx)) {
      result.push_back(ceil_div(size, axis.stride));
    } else if (bounds(room).high < 0) {
      cx.fail(cat("the kernel of ", cx.node().op_type(), " spans ", to_string(axis.extent), " on axis ", result.size(),
                  ", but the padded input has only ", to_string(size + axis.padding)));
    } else {
      result.push_back(floor_div(room, axis.stride) + 1);
    }
    cx.assume(result.back(), at_least(1));  // A convolution needs room for one window.
  }
  cx.set_shape(std::move(result));
}

void pool_shape(ShapeContext& cx) {
  const Ints kernel = per_axis(cx, "kernel_shape", cx.ints_attribute("kernel_shape").size(), 1, 1);
  Shape result = cx.shape_of_rank(0, static_cast<int>(kernel.size()) + 2);
  const std::vector<WindowAxis> axes = window_axes(cx, Shape(kernel.begin(), kernel.end()));
  for (size_t i = 0; i < axes.size(); ++i) result[i + 2] = pooled_size(cx, result[i + 2], axes[i]);
  cx.set_shape(std::move(result));
  if (cx.node().output_count() > 1) cx.out(1).shape = cx.out().shape;
}

void add_window_shapes(ShapeRules& rules) {
  rules.add({Op::Conv, Op::ConvInteger, Op::DeformConv}, convolution<1>);
  rules.add(Op::QLinearConv, convolution<3>);
  rules.add(Op::ConvTranspose, conv_transpose);
  rules.add({Op::MaxPool, Op::AveragePool, Op::LpPool}, pool_shape);
  rules.add(Op::MaxUnpool, max_unpool);
  rules.add(Op::Col2Im, col2im);
}

}  // namespace onnxc::core
