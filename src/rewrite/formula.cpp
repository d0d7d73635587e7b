#include "rewrite/formula.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "rewrite/match.h"
#include "rewrite/rounding.h"

namespace onnxc::core {
namespace {

constexpr int kMaxFormulaDepth = 6;

void collect_factors(const Rewriter& rw, Value* value, int depth, Product& product) {
  const Node* node = depth == 0 ? rw.producer(value) : depth < kMaxFormulaDepth ? rw.sole_producer(value) : nullptr;
  if (node && (node->is(Op::Mul) || node->is(Op::Div))) {
    const std::optional<ConstantOperand> operands = constant_operand(*node);
    const auto scalar = operands ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
    if (scalar) {
      const double factor = node->is(Op::Mul) ? *scalar : 1 / *scalar;
      const bool merges =
          product.coefficient == 1 || obstacle_to_merging_factors(factor, product.coefficient, rw.type(value)).empty();
      if (!merges) return product.factors.push_back(value);
      product.coefficient *= factor;
      return collect_factors(rw, operands->variable, depth + 1, product);
    }
    if (node->is(Op::Mul)) {
      collect_factors(rw, node->input(0), depth + 1, product);
      return collect_factors(rw, node->input(1), depth + 1, product);
    }
  }
  product.factors.push_back(value);
}

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] == 0 || b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

std::optional<Cubic> read_cubic(const Rewriter& rw, const Value* value, const Value* x, int depth) {
  if (value == x) return Cubic{0, 1, 0, 0};
  if (const std::optional<double> scalar = scalar_beside(rw, value, x)) return Cubic{*scalar, 0, 0, 0};
  const Node* node = depth < kMaxFormulaDepth ? rw.producer(value) : nullptr;
  if (!node || node->input_count() < 1 || node->input_count() > 2) return std::nullopt;
  const Op op = node->op();
  if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Div && op != Op::Pow && op != Op::Neg)
    return std::nullopt;
  std::optional<Cubic> a = read_cubic(rw, node->input(0), x, depth + 1);
  const std::optional<Cubic> b = !a              ? a
                                 : op == Op::Neg ? Cubic{-1, 0, 0, 0}
                                                 : read_cubic(rw, node->input(1), x, depth + 1);
  if (!b) return std::nullopt;
  if (op == Op::Mul || op == Op::Neg) return multiply(*a, *b);
  if (op == Op::Add || op == Op::Sub) {
    const double term = op == Op::Add ? b->front() : -b->front();
    if (!obstacle_to_merging_terms(a->front(), term, rw.type(x)).empty()) return std::nullopt;
    for (size_t i = 0; i < a->size(); ++i) (*a)[i] += op == Op::Add ? (*b)[i] : -(*b)[i];
    return a;
  }
  const double number = b->front();
  if (*b != Cubic{number, 0, 0, 0}) return std::nullopt;
  if (op == Op::Div) return multiply(*a, {1 / number, 0, 0, 0});
  const std::optional<Cubic> square = number == 2 || number == 3 ? multiply(*a, *a) : std::nullopt;
  return square && number == 3 ? multiply(*square, *a) : square;
}

}  // namespace

Product as_product(const Rewriter& rw, Value* value) {
  Product product;
  collect_factors(rw, value, 0, product);
  return product;
}

std::optional<Cubic> as_cubic(const Rewriter& rw, const Value* value, const Value* x) {
  return read_cubic(rw, value, x, 0);
}

bool is_near(const std::optional<Cubic>& cubic, const Cubic& expected, ElemType type) {
  const auto near = [&](double a, double b) { return is_near(a, b, type); };
  return cubic && std::equal(cubic->begin(), cubic->end(), expected.begin(), near);
}

Value* squared_operand(const Rewriter& rw, const Value* value) {
  const Node* node = rw.producer(value);
  const bool squares =
      node && (node->is(Op::Mul) ? node->input(0) == node->input(1)
                                 : node->is(Op::Pow) && scalar_beside(rw, node->input(1), node->input(0)) == 2.0);
  return squares ? node->input(0) : nullptr;
}

std::optional<std::pair<Value*, double>> as_offset(const Rewriter& rw, const Value* value) {
  const Node* add = rw.producer(value, Op::Add);
  const std::optional<ConstantOperand> operands = add ? constant_operand(*add) : std::nullopt;
  const auto scalar = operands ? scalar_beside(rw, operands->constant, operands->variable) : std::nullopt;
  if (!scalar) return std::nullopt;
  return std::pair(operands->variable, *scalar);
}

std::optional<WrittenGelu> as_gelu(const Rewriter& rw, const Node& root) {
  const ElemType type = rw.type(root.output());
  if (!is_common_float(type)) return std::nullopt;
  const auto [coefficient, factors] = as_product(rw, root.output());
  const double slope = std::sqrt(2 / std::numbers::pi);
  for (size_t i = 0; i < 2 && factors.size() == 2 && coefficient == 0.5; ++i) {
    const auto offset = as_offset(rw, factors[1 - i]);
    const Node* curve = offset && offset->second == 1 ? rw.producer(offset->first) : nullptr;
    if (!curve || !(curve->is(Op::Erf) || curve->is(Op::Tanh))) continue;
    const Cubic argument =
        curve->is(Op::Erf) ? Cubic{0, std::numbers::sqrt2 / 2, 0, 0} : Cubic{0, slope, 0, 0.044715 * slope};
    if (is_near(as_cubic(rw, curve->input(0), factors[i]), argument, type))
      return WrittenGelu{factors[i], curve->is(Op::Tanh)};
  }
  return std::nullopt;
}

bool awaits_fused_scale(const Rewriter& rw, Value* value) {
  if (!rw.target().avoids("function-without-its-scale")) return false;
  // Exporters put a Cast between the two where the model is in half precision.
  if (const Node* cast = rw.producer(value, Op::Cast)) value = cast->input(0);
  if (const Node* division = rw.producer(value, Op::Div); division && rw.producer(division->input(1), Op::Sqrt))
    return true;
  const Values factors = as_product(rw, value).factors;
  return std::any_of(factors.begin(), factors.end(), [&](const Value* factor) {
    const auto offset = as_offset(rw, factor);
    return offset && (rw.producer(offset->first, Op::Erf) || rw.producer(offset->first, Op::Tanh));
  });
}

}  // namespace onnxc::core
