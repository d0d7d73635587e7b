// The way into the kernels: checks that hold for every operator.
#include "eval/evaluate.h"

#include <algorithm>
#include <array>
#include <new>

#include "eval/cells.h"
#include "eval/kernel.h"
#include "eval/numbers.h"
#include "onnxc/error.h"
#include "ops/schema.h"

namespace onnxc::core {
namespace {

const eval::KernelEntry& kernel_for(Op op) {
  using namespace eval;
  static const auto kByOp = [] {
    std::array<KernelEntry, kOpCount> by_op{};
    for (const auto table : {binary_kernels, cast_kernels, generator_kernels, indexing_kernels, matmul_kernels,
                             movement_kernels, normalization_kernels, ordering_kernels, quantization_kernels,
                             reduction_kernels, reshape_kernels, resize_kernels, unary_kernels, window_kernels}) {
      for (const KernelEntry& entry : table()) by_op[static_cast<size_t>(entry.op)] = entry;
    }
    return by_op;
  }();
  return kByOp[static_cast<size_t>(op)];
}

// An attribute or input that the tables do not know could change what the operator means.
bool is_understood(const Node& node, size_t input_count) {
  const Schema* schema = schema_of(node);
  if (!schema || static_cast<int64_t>(input_count) > schema->max_inputs) return false;
  return std::all_of(node.attributes().begin(), node.attributes().end(), [&](const Attribute& attribute) {
    const AttributeSchema* known = schema->attribute(attribute.name);
    return known && known->kind == attribute.kind && attribute.reference.empty();
  });
}

void require_usable(const Tensor& tensor) {
  eval::require(tensor && (bit_width(tensor.type()) != 0 || tensor.type() == ElemType::string));
  eval::require_sane(tensor.dims());
}

// The result of `compute`, or an empty one if it declines, meets damaged data or runs out of memory.
template <class Compute>
auto attempt(Compute compute) -> decltype(compute()) {
  try {
    return compute();
  } catch (const eval::Declined&) {
    return {};
  } catch (const Error&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

}  // namespace

bool has_kernel(Op op) { return kernel_for(op).run != nullptr; }

std::optional<std::vector<Tensor>> evaluate(const Node& node, std::span<const Tensor> inputs, int64_t max_bytes) {
  if (!has_kernel(node.op()) || !is_understood(node, inputs.size())) return std::nullopt;
  return attempt([&]() -> std::optional<std::vector<Tensor>> {
    for (const Tensor& input : inputs) {
      if (input) require_usable(input);
    }
    eval::Call call(node, inputs, max_bytes);
    std::vector<Tensor> results = kernel_for(node.op()).run(call);
    eval::require(results.size() >= node.outputs().size());
    results.resize(node.outputs().size());
    int64_t bytes = 0;
    for (const Tensor& result : results) bytes += result.byte_size();
    eval::require(bytes <= max_bytes);
    return results;
  });
}

Tensor transposed(const Tensor& tensor, const Ints& permutation) {
  return attempt([&] {
    require_usable(tensor);
    return eval::permute(tensor, permutation);
  });
}

Tensor converted(const Tensor& tensor, ElemType to) {
  return attempt([&] {
    require_usable(tensor);
    return eval::convert(tensor, to);
  });
}

Tensor combined(Op op, const Tensor& a, const Tensor& b) {
  return attempt([&] {
    require_usable(a);
    require_usable(b);
    return eval::combine(op, a, b);
  });
}

Tensor concatenated(std::span<const Tensor> parts, int axis) {
  return attempt([&] {
    for (const Tensor& part : parts) require_usable(part);
    return eval::concatenate(parts, axis);
  });
}

bool evaluates_exactly(Op op, ElemType type) {
  const eval::KernelEntry& kernel = kernel_for(op);
  if (!kernel.run) return false;
  return kernel.exact == eval::Exact::always || (kernel.exact == eval::Exact::except_floats && !is_float(type));
}

}  // namespace onnxc::core
