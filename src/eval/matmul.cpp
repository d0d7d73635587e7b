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
  const double alpha = call.node.float_attribute("alpha", 1), beta = call.node.float_attribute("beta", 1);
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
Ints parse_term(std::string_view term, int64_t ellipsis_rank) {
  Ints labels;
  const size_t ellipsis = term.find("...");
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t axis = -ellipsis_rank; axis < 0; ++axis) labels.push_back(axis);
      i += 2;
    } else {
      require((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z'));
      labels.push_back(term[i]);
    }
  }
  return labels;
}

struct LabelUse {
  int64_t size = 1;
  int count = 0;
};

struct Equation {
  std::vector<Ints> operands;
  Ints result;
  std::map<int64_t, LabelUse> labels;
};

Equation parse_equation(const Call& call) {
  std::string text(call.node.string_attribute("equation", ""));
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<std::string> terms = split(text.substr(0, arrow), ',');
  require(terms.size() == call.inputs.size());
  Equation equation;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Ints& dims = call.input(i).dims();
    const Ints& labels = equation.operands.emplace_back(
        parse_term(terms[i], call.input(i).rank() + 3 - static_cast<int64_t>(terms[i].size())));
    require(labels.size() == dims.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      LabelUse& use = equation.labels[labels[axis]];
      use = {broadcast_dims(Ints{use.size}, Ints{dims[axis]})[0], use.count + 1};
    }
  }
  if (arrow != std::string::npos) {
    const int64_t lowest = equation.labels.empty() ? 0 : equation.labels.begin()->first;
    equation.result = parse_term(text.substr(arrow + 2), -lowest);
    return equation;
  }
  for (const auto& [label, use] : equation.labels) {
    if (label < 0 || use.count == 1) equation.result.push_back(label);
  }
  return equation;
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
  const Equation equation = parse_equation(call);
  Ints dims, loops, extents;
  for (const int64_t label : equation.result) {
    require(equation.labels.contains(label) && std::count(equation.result.begin(), equation.result.end(), label) == 1);
    dims.push_back(equation.labels.at(label).size);
  }
  call.reserve(type, dims);
  for (const auto& [label, use] : equation.labels) {
    loops.push_back(label);
    extents.push_back(use.size);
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
