// Sums of products: MatMul, Gemm and Einsum. Their work can far exceed their result, so it has a limit of its own.
#include <algorithm>
#include <cmath>
#include <map>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"
#include "support/text.h"

namespace onnxc::core::eval {
namespace {

// Each is under a second's work.
constexpr int64_t kMaxMatMulProducts = int64_t{1} << 29;
constexpr int64_t kMaxEinsumProducts = int64_t{1} << 26;

// The operands as doubles. For integers, declines unless a sum of `terms` products is exact and fits `type`.
std::vector<Doubles> load_factors(std::span<const Tensor> operands, int64_t terms, ElemType type) {
  std::vector<Doubles> factors;
  auto bound = static_cast<double>(terms);
  for (const Tensor& operand : operands) {
    require(operand.type() == type);
    double largest = 1;
    for (const double x : factors.emplace_back(operand.to_doubles())) largest = std::max(largest, std::fabs(x));
    bound *= largest;
  }
  require(is_float(type) || (is_integer(type) && bound < kMaxExactInteger && fits(type, bound)));
  return factors;
}

void multiply_matrices(const double* a, const double* b, double* result, int64_t rows, int64_t depth, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row, result += columns) {
    for (int64_t k = 0; k < depth; ++k) {
      const double factor = *a++;
      for (int64_t column = 0; column < columns; ++column) result[column] += factor * b[k * columns + column];
    }
  }
}

struct Product {
  Ints dims;
  Doubles values;
};

Product matrix_product(Call& call, const Tensor& a, const Tensor& b) {
  require(a.rank() > 0 && b.rank() > 0);
  const Ints left = a.rank() == 1 ? Ints{1, a.size()} : a.dims(), right = b.rank() == 1 ? Ints{b.size(), 1} : b.dims();
  const int64_t rows = left[left.size() - 2], depth = left.back(), columns = right.back();
  require(right[right.size() - 2] == depth);
  const Ints left_batch(left.begin(), left.end() - 2), right_batch(right.begin(), right.end() - 2);
  const Ints batch = broadcast_dims(left_batch, right_batch);
  Product result{batch, {}};
  if (a.rank() > 1) result.dims.push_back(rows);
  if (b.rank() > 1) result.dims.push_back(columns);
  call.reserve(a.type(), result.dims);
  require(checked_product(product(result.dims), depth) <= kMaxMatMulProducts);
  const std::vector<Doubles> factors = load_factors(Tensors{a, b}, depth, a.type());
  result.values.resize(product(result.dims));
  if (result.values.empty()) return result;
  Odometer at(batch, {broadcast_strides(left_batch, batch), broadcast_strides(right_batch, batch), strides_of(batch)});
  for (; !at.done(); at.advance()) {
    multiply_matrices(factors[0].data() + at.offset(0) * rows * depth,
                      factors[1].data() + at.offset(1) * depth * columns,
                      result.values.data() + at.offset(2) * rows * columns, rows, depth, columns);
  }
  return result;
}

Tensors matmul_kernel(Call& call) {
  const Product result = matrix_product(call, call.input(0), call.input(1));
  return {tensor_of(call.input(0).type(), result.dims, result.values)};
}

Tensors matmul_integer_kernel(Call& call) {
  const auto centered = [&](int operand) {
    Tensor wide = convert(call.input(operand), ElemType::int32);
    if (!call.has_input(operand + 2)) return wide;
    Tensor zero = convert(call.input(operand + 2), ElemType::int32);
    if (operand == 0 && zero.rank() == 1 && wide.rank() > 1) zero = zero.reshaped({zero.size(), 1});  // One per row.
    require(broadcast_dims(wide.dims(), zero.dims()) == wide.dims());
    return combine(Op::Sub, wide, zero);
  };
  const Product result = matrix_product(call, centered(0), centered(1));
  return {tensor_of(ElemType::int32, result.dims, result.values)};
}

Tensors gemm_kernel(Call& call) {
  const Tensor &a = call.input(0), &b = call.input(1);
  require((a.rank() == 2 || call.opset >= 29) && b.rank() == 2);
  const auto oriented = [&](const Tensor& operand, std::string_view flag) {
    if (!call.flag(flag) || operand.rank() < 2) return operand;
    Ints order = counting(operand.rank());
    std::reverse(order.end() - 2, order.end());
    return permute(operand, order);
  };
  const double alpha = op::Gemm(call.node).alpha(), beta = op::Gemm(call.node).beta();
  require(is_float(a.type()) || (alpha == 1 && beta == 1));
  Product result = matrix_product(call, oriented(a, "transA"), oriented(b, "transB"));
  for (double& value : result.values) value *= alpha;
  if (!call.has_input(2) || beta == 0) return {tensor_of(a.type(), result.dims, result.values)};
  const Tensor bias = broadcast_to(call.input(2), result.dims);
  if (!is_float(a.type())) return {combine(Op::Add, tensor_of(a.type(), result.dims, result.values), bias)};
  const Doubles addends = bias.to_doubles();
  for (size_t i = 0; i < addends.size(); ++i) result.values[i] += beta * addends[i];
  return {tensor_of(a.type(), result.dims, result.values)};
}

// The labels of one term of an equation. Letters are themselves; an ellipsis of n axes is -n to -1.
Ints labels_of_term(std::string_view term, int64_t ellipsis_rank) {
  Ints labels;
  for (const char letter : term) {
    if (letter != EinsumEquation::kEllipsis) labels.push_back(letter);
    for (int64_t axis = -ellipsis_rank; letter == EinsumEquation::kEllipsis && axis < 0; ++axis) labels.push_back(axis);
  }
  return labels;
}

struct LabelledAxes {
  std::vector<Ints> operands;
  Ints result;
  std::map<int64_t, int64_t> sizes;  // By label.
};

LabelledAxes label_axes(const Call& call) {
  const std::optional<EinsumEquation> equation = op::Einsum(call.node).equation();
  require(equation && equation->operands.size() == call.inputs.size());
  LabelledAxes axes;
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const Ints& dims = call.input(i).dims();
    const std::string& term = equation->operands[i];
    const Ints& labels = axes.operands.emplace_back(labels_of_term(term, std::ssize(dims) + 1 - std::ssize(term)));
    require(labels.size() == dims.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      int64_t& size = axes.sizes.try_emplace(labels[axis], 1).first->second;
      size = broadcast_dims(Ints{size}, Ints{dims[axis]})[0];
    }
  }
  axes.result = labels_of_term(equation->result, axes.sizes.empty() ? 0 : -axes.sizes.begin()->first);
  return axes;
}

// How far each label of `loops` moves in a tensor whose axes carry `labels`. A repeated label walks a diagonal.
Ints label_strides(const Ints& loops, const Ints& labels, const Ints& dims) {
  const Ints strides = broadcast_strides(dims, dims);
  Ints result(loops.size());
  for (size_t axis = 0; axis < labels.size(); ++axis)
    result[std::find(loops.begin(), loops.end(), labels[axis]) - loops.begin()] += strides[axis];
  return result;
}

Tensors einsum_kernel(Call& call) {
  const ElemType type = call.input(0).type();
  const LabelledAxes equation = label_axes(call);
  Ints dims, loops, extents;
  for (const int64_t label : equation.result) {
    require(equation.sizes.contains(label) && std::count(equation.result.begin(), equation.result.end(), label) == 1);
    dims.push_back(equation.sizes.at(label));
  }
  call.reserve(type, dims);
  for (const auto& [label, size] : equation.sizes) {
    loops.push_back(label);
    extents.push_back(size);
  }
  require_sane(extents);
  require(checked_product(product(extents), static_cast<int64_t>(call.inputs.size())) <= kMaxEinsumProducts);
  const auto factors = load_factors(call.inputs, product(extents) / std::max<int64_t>(product(dims), 1), type);
  std::vector<Ints> strides;
  for (size_t i = 0; i < factors.size(); ++i)
    strides.push_back(label_strides(loops, equation.operands[i], call.input(i).dims()));
  strides.push_back(label_strides(loops, equation.result, dims));
  Doubles sums(product(dims));
  for (Odometer at(extents, strides); !at.done(); at.advance()) {
    double term = 1;
    for (size_t i = 0; i < factors.size(); ++i) term *= factors[i][at.offset(i)];
    sums[at.offset(factors.size())] += term;
  }
  return {tensor_of(type, dims, sums)};
}

}  // namespace

KernelTable matmul_kernels() {
  return {
      {Op::MatMul, matmul_kernel, Exact::except_floats},
      {Op::MatMulInteger, matmul_integer_kernel},
      {Op::Gemm, gemm_kernel, Exact::except_floats},
      {Op::Einsum, einsum_kernel, Exact::except_floats},
  };
}

}  // namespace onnxc::core::eval
