// The Softmax family and the normalizations: each rescales the lanes of a float tensor.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

// The first input with `edit` applied to each lane, in double.
Tensor edit_lanes(Call& call, const Lanes& lanes, const std::function<void(Doubles&)>& edit) {
  const Tensor& x = call.real_input(0);
  call.reserve(x.type(), x.dims());
  Doubles values = x.to_doubles(), lane(lanes.length);
  for (int64_t number = 0; number < lanes.count() && lanes.length > 0; ++number) {
    double* first = values.data() + lanes.start(number);
    for (int64_t i = 0; i < lanes.length; ++i) lane[i] = first[i * lanes.inner];
    edit(lane);
    for (int64_t i = 0; i < lanes.length; ++i) first[i * lanes.inner] = lane[i];
  }
  return tensor_of(ElemType::float64, x.dims(), values);
}

// Lanes that span `axis` and all later axes.
Lanes trailing_lanes(const Ints& dims, int axis) { return {product(dims, 0, axis), product(dims, axis), 1}; }

Tensor like_input(const Call& call, const Tensor& result) { return convert(result, call.input(0).type()); }

void softmax_lane(Op op, Doubles& lane) {
  const auto top = std::max_element(lane.begin(), lane.end());
  const double largest = *top;
  // Runtimes differ on a lane that holds a NaN or has no finite maximum.
  require(std::isfinite(largest) && std::none_of(lane.begin(), lane.end(), [](double x) { return std::isnan(x); }));
  if (op == Op::Hardmax) {
    std::fill(lane.begin(), lane.end(), 0);
    *top = 1;
    return;
  }
  // The largest element's term is 1, and adding it would round away a tiny rest.
  double rest = 0;
  for (const double& x : lane) rest += &x == &*top ? 0 : std::exp(x - largest);
  const double sum = 1 + rest, log_sum = std::log1p(rest);
  for (double& x : lane) x = op == Op::Softmax ? std::exp(x - largest) / sum : x - largest - log_sum;
}

Tensors softmax_kernel(Call& call) {
  const Tensor& x = call.input(0);
  const Lanes lanes =
      call.opset < 13 ? trailing_lanes(x.dims(), call.axis(x.rank())) : Lanes(x.dims(), call.axis(x.rank()));
  return {like_input(call, edit_lanes(call, lanes, [&](Doubles& lane) { softmax_lane(call.node.op(), lane); }))};
}

Tensors lp_normalization_kernel(Call& call) {
  const int64_t p = int_attribute(call.node, "p");
  require(p == 1 || p == 2);
  const Lanes lanes(call.input(0).dims(), call.axis(call.input(0).rank()));
  const Tensor result = edit_lanes(call, lanes, [p](Doubles& lane) {
    double sum = 0;
    for (const double x : lane) sum += p == 1 ? std::fabs(x) : x * x;
    require(!(sum > FLT_MAX));  // Runtimes overflow there.
    const double norm = p == 1 ? sum : std::sqrt(sum);
    for (double& x : lane) x = norm == 0 ? 0 : x / norm;
  });
  return {like_input(call, result)};
}

struct Standardized {
  Tensor values;
  Doubles means, inverse_deviations;
};

Standardized standardize(Call& call, const Lanes& lanes, bool centers) {
  const double epsilon = float_attribute(call.node, "epsilon");
  require(lanes.length > 0);
  Standardized result;
  result.values = edit_lanes(call, lanes, [&](Doubles& lane) {
    double sum = 0, squares = 0;
    for (const double x : lane) sum += x;
    const double mean = centers ? sum / static_cast<double>(lane.size()) : 0;
    for (const double x : lane) squares += (x - mean) * (x - mean);
    // Runtimes overflow there, each in its own way.
    require(!(squares > FLT_MAX));
    const double inverse = 1 / std::sqrt(squares / static_cast<double>(lane.size()) + epsilon);
    for (double& x : lane) x = (x - mean) * inverse;
    result.means.push_back(mean);
    result.inverse_deviations.push_back(inverse);
  });
  return result;
}

// x * scale + bias, where neither may enlarge x.
Tensor scale_and_shift(ElemType type, const Tensor& x, const Tensor& scale, const Tensor& bias) {
  const Tensors operands{x, scale, bias ? bias : Tensor::scalar(ElemType::float64, -0.0)};
  require(broadcast_dims(operands) == x.dims());
  return map_runs<double>(type, operands, [](const Run<double>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = run.x[i] * run.y[i] + run.z[i];
  });
}

Tensors layer_normalization_kernel(Call& call) {
  const Tensor &x = call.input(0), &scale = call.real_input(1);
  const int axis = call.axis(x.rank());
  const Standardized result = standardize(call, trailing_lanes(x.dims(), axis), call.node.is(Op::LayerNormalization));
  Ints statistic_dims = x.dims();
  std::fill(statistic_dims.begin() + axis, statistic_dims.end(), 1);
  const ElemType stash = call.type_attribute("stash_type", ElemType::float32);
  return {scale_and_shift(scale.type(), result.values, scale, call.has_input(2) ? call.input(2) : Tensor()),
          tensor_of(stash, statistic_dims, result.means), tensor_of(stash, statistic_dims, result.inverse_deviations)};
}

Tensor per_channel(const Call& call, int input) {
  const Tensor& x = call.input(0);
  require(x.rank() >= 2 && call.real_input(input).dims() == Ints{x.dims()[1]});
  return call.input(input).reshaped(dims_along(1, x.rank(), x.dims()[1]));
}

// InstanceNormalization has one group per channel.
Tensors group_normalization_kernel(Call& call) {
  const Tensor &x = call.input(0), scale = per_channel(call, 1), bias = per_channel(call, 2);
  const int64_t groups = call.node.int_attribute("num_groups", x.dims()[1]);
  require(groups > 0 && x.dims()[1] % groups == 0 && x.size() > 0);
  const Lanes lanes(x.dims()[0] * groups, product(x.dims(), 1) / groups, 1);
  return {scale_and_shift(x.type(), standardize(call, lanes, true).values, scale, bias)};
}

Tensors batch_normalization_kernel(Call& call) {
  const Tensor& x = call.real_input(0);
  require(call.opset >= 7 && !call.flag("training_mode") && call.node.output_count() == 1);
  call.reserve(x.type(), x.dims());
  const double epsilon = float_attribute(call.node, "epsilon");
  const Tensors operands{x, per_channel(call, 3), per_channel(call, 4)};
  const Tensor standardized = map_runs<double>(ElemType::float64, operands, [=](const Run<double>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = (run.x[i] - run.y[i]) / std::sqrt(run.z[i] + epsilon);
  });
  return {scale_and_shift(x.type(), standardized, per_channel(call, 1), per_channel(call, 2))};
}

}  // namespace

KernelTable normalization_kernels() {
  return {
      {Op::Softmax, softmax_kernel, Exact::never},
      {Op::LogSoftmax, softmax_kernel, Exact::never},
      {Op::Hardmax, softmax_kernel},
      {Op::LpNormalization, lp_normalization_kernel, Exact::never},
      {Op::LayerNormalization, layer_normalization_kernel, Exact::never},
      {Op::RMSNormalization, layer_normalization_kernel, Exact::never},
      {Op::GroupNormalization, group_normalization_kernel, Exact::never},
      {Op::InstanceNormalization, group_normalization_kernel, Exact::never},
      {Op::BatchNormalization, batch_normalization_kernel, Exact::never},
  };
}

}  // namespace onnxc::core::eval
