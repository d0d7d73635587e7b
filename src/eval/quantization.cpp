// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include <algorithm>
#include <cmath>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

// A scale or zero point in a shape that broadcasts to the data: per tensor, per axis or per block.
Tensor aligned_parameter(const Call& call, const Tensor& parameter) {
  const Tensor& x = call.input(0);
  const int64_t block = int_attribute(call.node, "block_size");
  if (parameter.size() == 1 && parameter.rank() <= 1) return parameter.reshaped({});
  const int axis = call.axis(x.rank());
  const int64_t length = x.dims()[axis];
  if (block == 0) {
    require(parameter.dims() == Ints{length});
    return parameter.reshaped(dims_along(axis, x.rank(), length));
  }
  require(block > 0);
  Ints blocked_dims = x.dims(), blocks(length);
  blocked_dims[axis] = length / block + (length % block != 0 ? 1 : 0);
  require(parameter.dims() == blocked_dims);
  for (int64_t i = 0; i < length; ++i) blocks[i] = i / block;
  return take(parameter, axis, blocks);
}

// The data, the scale and the zero point.
Tensors quantization_operands(const Call& call) {
  const Tensor zero = call.has_input(2) ? aligned_parameter(call, call.input(2)) : Tensor::int64_scalar(0);
  return {call.input(0), aligned_parameter(call, call.input(1)), zero};
}

// The division is done in float whatever the operands' type, as in the reference runtime.
Tensor quantize(ElemType type, const Tensors& operands, bool saturate) {
  require(bit_width(type) <= 16);
  const bool to_float = is_float(type);
  const IntegerRange range = range_of(type);
  const auto loop = [&](const Run<double>& run) {
    for (int64_t i = 0; i < run.size; ++i) {
      const float scaled = static_cast<float>(run.x[i]) / static_cast<float>(run.y[i]);
      if (to_float) {
        require(run.z[i] == 0);  // Runtimes ignore a float type's zero point; the standard adds it.
        run.x[i] = scaled;
      } else {
        require(std::fabs(scaled) < 0x1p31);
        run.x[i] = std::clamp(std::nearbyint(scaled) + run.z[i], range.lowest, range.highest);
      }
    }
  };
  return map_runs<double>(type, operands, loop, {.saturate = saturate});
}

Tensors quantize_kernel(Call& call) {
  const ElemType type = call.has_input(2) ? call.input(2).type() : call.type_attribute("output_dtype", ElemType::uint8);
  require(call.type_attribute("precision", ElemType::float32) == ElemType::float32);
  call.reserve(type, call.input(0).dims());
  return {quantize(type, quantization_operands(call), call.flag("saturate"))};
}

Tensors dequantize_kernel(Call& call) {
  const ElemType type = call.type_attribute("output_dtype", call.real_input(1).type());
  require(is_float(type) && bit_width(type) >= 16);
  call.reserve(type, call.input(0).dims());
  return {map_runs<double>(type, quantization_operands(call), [](const Run<double>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = static_cast<float>(run.x[i] - run.z[i]) * run.y[i];
  })};
}

Tensors dynamic_quantize_kernel(Call& call) {
  const Tensor& x = call.real_input(0);
  call.reserve(ElemType::uint8, x.dims());
  float lowest = 0, highest = 0;
  for (const double value : x.to_doubles()) {
    lowest = std::min(lowest, static_cast<float>(value));
    highest = std::max(highest, static_cast<float>(value));
  }
  const float step = (highest - lowest) / 255;
  require(std::isnormal(step));
  const Tensor scale = Tensor::scalar(ElemType::float32, step);
  const Tensor zero = Tensor::scalar(ElemType::uint8, std::nearbyint(std::clamp(-lowest / step, 0.0F, 255.0F)));
  return {quantize(ElemType::uint8, {x, scale, zero}, true), scale, zero};
}

}  // namespace

KernelTable quantization_kernels() {
  return {
      {Op::QuantizeLinear, quantize_kernel},
      {Op::DequantizeLinear, dequantize_kernel},
      {Op::DynamicQuantizeLinear, dynamic_quantize_kernel},
  };
}

}  // namespace onnxc::core::eval
