// Operators that slide a window over the spatial axes: Conv, AveragePool and MaxPool.
#include <algorithm>
#include <cmath>

#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

constexpr int64_t kMaxWindowSteps = int64_t{1} << 26;

struct WindowAxis {
  int64_t length, kernel, stride, dilation, before, result;
};

// There must be `count` numbers, each at least `least`.
Ints checked_window_list(Ints numbers, size_t count, int64_t least) {
  require(numbers.size() == count);
  for (const int64_t number : numbers) require(number >= least && number <= INT16_MAX);
  return numbers;
}

std::vector<WindowAxis> window_axes(const Call& call, const Ints& kernel) {
  const Tensor& x = call.real_input(0);
  const size_t rank = kernel.size();
  require(rank > 0 && x.dims().size() == rank + 2 && x.size() > 0);
  const op::Conv window(call.node);
  const Ints strides = checked_window_list(window.strides(rank), rank, 1);
  const Ints dilations = checked_window_list(window.dilations(rank), rank, 1);
  const Ints pads = checked_window_list(window.pads(rank), 2 * rank, 0);
  const std::string_view auto_pad = window.auto_pad();
  const bool is_same = auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER";
  require(auto_pad == "NOTSET" || ((is_same || auto_pad == "VALID") && pads == Ints(2 * rank, 0)));
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < rank; ++i) {
    const int64_t length = x.dims()[i + 2], extent = (kernel[i] - 1) * dilations[i] + 1;
    int64_t before = pads[i], padding = pads[i] + pads[rank + i];
    if (is_same) {
      padding = (length - 1) / strides[i] * strides[i] + extent - length;
      require(padding >= 0 && dilations[i] == 1);  // Otherwise runtimes do not pad as the standard says.
      before = auto_pad == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
    }
    const int64_t room = length + padding - extent;
    // Nor do they agree on a last window that hangs over the padding.
    require(kernel[i] > 0 && room >= 0 && (room % strides[i] == 0 || !call.flag("ceil_mode")));
    axes.push_back({length, kernel[i], strides[i], dilations[i], before, room / strides[i] + 1});
  }
  return axes;
}

// An element of one channel that a window covers, and its place in the window.
struct WindowTap {
  int64_t source, weight;
};

// The first input's batch axis, `channels`, and one position for each window, as `reduce` makes them from the window's
// taps. It is given the batch and the result's channel, and takes `cost` steps for each tap.
Tensor slide(Call& call, const Ints& kernel, int64_t channels, int64_t cost,
             const std::function<double(int64_t, int64_t, const std::vector<WindowTap>&)>& reduce) {
  const Tensor& x = call.input(0);
  const std::vector<WindowAxis> axes = window_axes(call, kernel);
  Ints dims{x.dims()[0], channels};
  for (const WindowAxis& axis : axes) dims.push_back(axis.result);
  call.reserve(x.type(), dims);
  require_sane(kernel);
  require(checked_product(checked_product(product(dims), product(kernel)), cost) <= kMaxWindowSteps);
  const int64_t windows = product(dims, 2);
  Doubles result(product(dims));
  std::vector<WindowTap> taps;
  for (Odometer window({dims.begin() + 2, dims.end()}, {strides_of({dims.begin() + 2, dims.end()})}); !window.done();
       window.advance()) {
    taps.clear();
    for (Odometer place(kernel, {strides_of(kernel)}); !place.done(); place.advance()) {
      int64_t source = 0;
      for (size_t i = 0; i < axes.size() && source >= 0; ++i) {
        const WindowAxis& axis = axes[i];
        const int64_t at = window.position()[i] * axis.stride - axis.before + place.position()[i] * axis.dilation;
        source = at >= 0 && at < axis.length ? source * axis.length + at : -1;
      }
      if (source >= 0) taps.push_back({source, place.offset()});
    }
    for (int64_t plane = 0; plane < dims[0] * channels; ++plane) {
      result[plane * windows + window.offset()] = reduce(plane / channels, plane % channels, taps);
    }
  }
  return tensor_of(x.type(), dims, result);
}

// Runtimes differ on an infinite weight times the padding, and on whether a NaN wins a maximum.
Doubles finite_values(const Tensor& tensor) {
  require(tensor.size() <= kMaxWindowSteps / 16);
  Doubles values = tensor.to_doubles();
  require(std::all_of(values.begin(), values.end(), [](double x) { return std::isfinite(x); }));
  return values;
}

Tensors conv_kernel(Call& call) {
  const Tensor &x = call.real_input(0), &w = call.real_input(1);
  require(x.rank() >= 3 && w.rank() == x.rank() && w.size() > 0);
  const Ints kernel(w.dims().begin() + 2, w.dims().end());
  const int64_t groups = op::Conv(call.node).group(), filters = w.dims()[0], depth = w.dims()[1];
  require(groups > 0 && filters % groups == 0 && checked_product(depth, groups) == x.dims()[1]);
  require(call.node.ints_attribute("kernel_shape", kernel) == kernel);
  require(!call.has_input(2) || call.input(2).dims() == Ints{filters});
  const Doubles data = finite_values(x), weights = finite_values(w);
  const Doubles bias = call.has_input(2) ? call.input(2).to_doubles() : Doubles(filters);
  const int64_t area = product(x.dims(), 2), kernel_area = product(kernel);
  return {slide(call, kernel, filters, depth, [&](int64_t batch, int64_t filter, const std::vector<WindowTap>& taps) {
    const int64_t first_channel = (batch * groups + filter / (filters / groups)) * depth;
    double sum = 0;
    for (int64_t i = 0; i < depth; ++i) {
      for (const auto& [source, weight] : taps) {
        sum += data[(first_channel + i) * area + source] * weights[(filter * depth + i) * kernel_area + weight];
      }
    }
    return sum + bias[filter];
  })};
}

Tensors pool_kernel(Call& call) {
  const Tensor& x = call.real_input(0);
  require(x.rank() >= 3 && call.node.output_count() == 1 && call.node.attribute("kernel_shape"));
  const Ints kernel = checked_window_list(op::Conv(call.node).kernel_shape(), x.rank() - 2, 1);
  const Doubles data = finite_values(x);
  const int64_t channels = x.dims()[1], area = product(x.dims(), 2);
  const bool is_max = call.node.is(Op::MaxPool), counts_padding = call.flag("count_include_pad");
  return {slide(call, kernel, channels, 1, [&](int64_t batch, int64_t channel, const std::vector<WindowTap>& taps) {
    require(!taps.empty());
    const double* plane = data.data() + (batch * channels + channel) * area;
    double sum = 0, largest = plane[taps[0].source];
    for (const WindowTap& tap : taps) {
      sum += plane[tap.source];
      largest = std::max(largest, plane[tap.source]);
    }
    return is_max ? largest : sum / static_cast<double>(counts_padding ? product(kernel) : std::ssize(taps));
  })};
}

}  // namespace

KernelTable window_kernels() {
  return {
      {Op::Conv, conv_kernel, Exact::never},
      {Op::AveragePool, pool_kernel, Exact::never},
      {Op::MaxPool, pool_kernel, Exact::never},  // Runtimes differ on the larger of 0 and -0.
  };
}

}  // namespace onnxc::core::eval
