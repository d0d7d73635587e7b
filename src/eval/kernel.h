// What a kernel is given, how it declines, and the tables that list the kernels.
//
// A kernel checks its operands with require(), announces each result with Call::reserve(), and only then computes.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/views.h"

namespace onnxc::core::eval {

// Thrown where a node would fail, has no defined result or is too costly. It never leaves this folder.
struct Declined {};
[[noreturn]] void decline();
inline void require(bool condition) {
  if (!condition) decline();
}

using Tensors = std::vector<Tensor>;
using Doubles = std::vector<double>;

// One node with its operands. Its attributes are known to have the kinds that its schema gives.
class Call {
 public:
  Call(const Node& node, std::span<const Tensor> inputs, int64_t max_bytes)
      : node(node), inputs(inputs), opset(node.opset()), bytes_left_(max_bytes) {}

  bool has_input(size_t i) const { return i < inputs.size() && inputs[i]; }
  // These decline if the input is missing or is not of the form asked for.
  const Tensor& input(size_t i) const;
  const Tensor& real_input(size_t i) const;
  Ints int_list(size_t i) const;
  int64_t int_scalar(size_t i) const;
  double scalar(size_t i) const;
  // A list that older opsets give as an attribute; empty if it is omitted.
  Ints int_list_or_attribute(size_t i, std::string_view name) const;

  bool flag(std::string_view name) const { return flag_attribute(node, name); }
  // The attribute "axis", counted from the front.
  int axis(int rank) const;
  ElemType type_attribute(std::string_view name, ElemType fallback = ElemType::undefined) const;

  // Declines if such a result, with those reserved before, is over the caller's limit.
  void reserve(ElemType type, const Ints& dims);

  const Node& node;
  const std::span<const Tensor> inputs;
  const int opset;

 private:
  int64_t bytes_left_;
};

// Declines unless arithmetic on these dims cannot overflow and loops over them are bounded, even if one is 0.
void require_sane(const Ints& dims);
int checked_axis(int64_t axis, int rank);
Ints checked_axes(Ints axes, int rank);
// A position in [-size, size), counted from the front.
int64_t checked_index(int64_t index, int64_t size);
int64_t checked_product(int64_t a, int64_t b);

// For which element types a kernel gives the very bits that the reference runtime does.
enum class Exact : uint8_t { always, except_floats, never };

struct KernelEntry {
  Op op;
  Tensors (*run)(Call&);
  Exact exact = Exact::always;
};
using KernelTable = std::vector<KernelEntry>;

KernelTable binary_kernels();
KernelTable cast_kernels();
KernelTable generator_kernels();
KernelTable indexing_kernels();
KernelTable matmul_kernels();
KernelTable movement_kernels();
KernelTable normalization_kernels();
KernelTable ordering_kernels();
KernelTable quantization_kernels();
KernelTable reduction_kernels();
KernelTable reshape_kernels();
KernelTable resize_kernels();
KernelTable unary_kernels();
KernelTable window_kernels();

}  // namespace onnxc::core::eval
