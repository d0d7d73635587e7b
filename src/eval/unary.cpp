// Elementwise operators with one operand: a table of formulas.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "eval/numbers.h"

namespace onnxc::core::eval {
namespace {

// A formula's operand and its two coefficients.
struct Term {
  double x, a, b;
};
using RealFormula = double (*)(Term);

struct Formula {
  Op op;
  Exact exact;
  RealFormula real;
  std::string_view a = {}, b = {};  // The attributes that hold the coefficients.
};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double softplus(double x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }
double unit_clamp(double x) { return std::clamp(x, 0.0, 1.0); }
double exact_gelu(Term t) { return 0.5 * t.x * std::erfc(-t.x / std::numbers::sqrt2); }
// As the standard writes it and runtimes compute it: the sum cancels, and gives 0 instead of a tiny negative number.
double float_gelu(Term t) { return 0.5 * t.x * (1 + static_cast<float>(std::erf(t.x / std::numbers::sqrt2))); }
double tanh_gelu(Term t) {
  return 0.5 * t.x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (t.x + 0.044715 * t.x * t.x * t.x)));
}
double shrink(Term t) { return t.x < -t.a ? t.x + t.b : t.x > t.a ? t.x - t.b : 0; }
double swish(Term t) { return t.x * logistic(t.a * t.x); }

constexpr Formula kFormulas[] = {
    {Op::Abs, Exact::always, [](Term t) { return std::fabs(t.x); }},
    {Op::Neg, Exact::always, [](Term t) { return -t.x; }},
    {Op::Sign, Exact::always, [](Term t) { return t.x > 0    ? 1
                                                  : t.x < 0  ? -1
                                                  : t.x == 0 ? 0
                                                             : t.x; }},
    {Op::Floor, Exact::always, [](Term t) { return std::floor(t.x); }},
    {Op::Ceil, Exact::always, [](Term t) { return std::ceil(t.x); }},
    {Op::Round, Exact::always, [](Term t) { return std::nearbyint(t.x); }},
    {Op::Sqrt, Exact::always, [](Term t) { return std::sqrt(t.x); }},
    {Op::Reciprocal, Exact::always, [](Term t) { return 1 / t.x; }},
    {Op::Relu, Exact::always, [](Term t) { return t.x < 0 ? 0 : t.x; }},
    {Op::LeakyRelu, Exact::always, [](Term t) { return t.x >= 0 ? t.x : t.a * t.x; }, "alpha"},
    {Op::ThresholdedRelu, Exact::always, [](Term t) { return t.x > t.a ? t.x : 0; }, "alpha"},
    {Op::Shrink, Exact::always, shrink, "lambd", "bias"},
    {Op::IsNaN, Exact::always, [](Term t) -> double { return std::isnan(t.x); }},
    {Op::Exp, Exact::never, [](Term t) { return std::exp(t.x); }},
    {Op::Expm1, Exact::never, [](Term t) { return std::expm1(t.x); }},
    {Op::Log, Exact::never, [](Term t) { return std::log(t.x); }},
    {Op::Log1p, Exact::never, [](Term t) { return std::log1p(t.x); }},
    {Op::Erf, Exact::never, [](Term t) { return std::erf(t.x); }},
    {Op::Sin, Exact::never, [](Term t) { return std::sin(t.x); }},
    {Op::Cos, Exact::never, [](Term t) { return std::cos(t.x); }},
    {Op::Tan, Exact::never, [](Term t) { return std::tan(t.x); }},
    {Op::Asin, Exact::never, [](Term t) { return std::asin(t.x); }},
    {Op::Acos, Exact::never, [](Term t) { return std::acos(t.x); }},
    {Op::Atan, Exact::never, [](Term t) { return std::atan(t.x); }},
    {Op::Sinh, Exact::never, [](Term t) { return std::sinh(t.x); }},
    {Op::Cosh, Exact::never, [](Term t) { return std::cosh(t.x); }},
    {Op::Tanh, Exact::never, [](Term t) { return std::tanh(t.x); }},
    {Op::Asinh, Exact::never, [](Term t) { return std::asinh(t.x); }},
    {Op::Acosh, Exact::never, [](Term t) { return std::acosh(t.x); }},
    {Op::Atanh, Exact::never, [](Term t) { return std::atanh(t.x); }},
    {Op::Sigmoid, Exact::never, [](Term t) { return logistic(t.x); }},
    {Op::Softplus, Exact::never, [](Term t) { return softplus(t.x); }},
    {Op::Softsign, Exact::never, [](Term t) { return t.x / (1 + std::fabs(t.x)); }},
    {Op::Mish, Exact::never, [](Term t) { return t.x * std::tanh(softplus(t.x)); }},
    {Op::Gelu, Exact::never, exact_gelu},
    {Op::Swish, Exact::never, swish, "alpha"},
    {Op::HardSwish, Exact::never, [](Term t) { return t.x * unit_clamp(t.x / 6 + 0.5); }},
    {Op::HardSigmoid, Exact::never, [](Term t) { return unit_clamp(t.a * t.x + t.b); }, "alpha", "beta"},
    {Op::Elu, Exact::never, [](Term t) { return t.x < 0 ? t.a * std::expm1(t.x) : t.x; }, "alpha"},
    {Op::Celu, Exact::never, [](Term t) { return t.x < 0 ? t.a * std::expm1(t.x / t.a) : t.x; }, "alpha"},
    {Op::Selu, Exact::never, [](Term t) { return t.b * (t.x > 0 ? t.x : t.a * std::expm1(t.x)); }, "alpha", "gamma"},
};

Tensor apply_formula(Call& call, ElemType type, RealFormula formula, double a, double b) {
  const Tensor& x = call.real_input(0);
  call.reserve(type, x.dims());
  return deferred_runs(type, {x}, [=](const Run<double>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = formula({run.x[i], a, b});
  });
}

Tensor apply_formula_of(Op op, Call& call) {
  const Formula& formula =
      *std::find_if(std::begin(kFormulas), std::end(kFormulas), [op](const Formula& f) { return f.op == op; });
  const auto value = [&](std::string_view name) { return float_attribute(call.node, name); };
  const std::string_view approximation = op == Op::Gelu ? string_attribute(call.node, "approximate") : "none";
  require(approximation == "none" || approximation == "tanh");
  const bool is_float_gelu = op == Op::Gelu && call.input(0).type() != ElemType::float64;
  return apply_formula(call, op == Op::IsNaN ? ElemType::boolean : call.input(0).type(),
                       approximation == "tanh" ? tanh_gelu
                       : is_float_gelu         ? float_gelu
                                               : formula.real,
                       value(formula.a), value(formula.b));
}

int64_t wrapped_negation(int64_t x) { return static_cast<int64_t>(0 - static_cast<uint64_t>(x)); }

int64_t integer_formula(Op op, int64_t x, bool negative) {
  switch (op) {
    case Op::Abs:
      return negative ? wrapped_negation(x) : x;
    case Op::Neg:
      return wrapped_negation(x);
    case Op::Sign:
      return negative ? -1 : x != 0;
    case Op::Relu:
      return negative ? 0 : x;
    case Op::Not:
      return x == 0;
    case Op::BitwiseNot:
      return ~x;
    default:
      decline();
  }
}

Tensors integer_unary_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(is_integer(x.type()) || x.type() == ElemType::boolean);
  call.reserve(x.type(), x.dims());
  const Op op = call.node.op();
  const bool is_signed = is_signed_integer(x.type());
  return {map_runs<int64_t>(x.type(), {&x, 1}, [=](const Run<int64_t>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = integer_formula(op, run.x[i], is_signed && run.x[i] < 0);
  })};
}

Tensors unary_kernel(Call& call) {
  if (is_float(call.input(0).type())) return {apply_formula_of(call.node.op(), call)};
  require(call.node.op() != Op::IsNaN);
  return integer_unary_kernel(call);
}

Tensors is_inf_kernel(Call& call) {
  const RealFormula formula = [](Term t) { return !std::isinf(t.x) ? 0 : t.x > 0 ? t.a : t.b; };
  return {apply_formula(call, ElemType::boolean, formula, call.flag("detect_positive"), call.flag("detect_negative"))};
}

Tensors gated_kernel(Call& call) {
  require(call.input(0).dims() == call.input(1).dims());
  return {combine(Op::Mul, apply_formula_of(call.node.is(Op::GeGLU) ? Op::Gelu : Op::Swish, call), call.input(1))};
}

}  // namespace

KernelTable unary_kernels() {
  KernelTable table{
      {Op::Not, integer_unary_kernel},         {Op::BitwiseNot, integer_unary_kernel},   {Op::IsInf, is_inf_kernel},
      {Op::GeGLU, gated_kernel, Exact::never}, {Op::SwiGLU, gated_kernel, Exact::never},
  };
  for (const Formula& formula : kFormulas) table.push_back({formula.op, unary_kernel, formula.exact});
  return table;
}

}  // namespace onnxc::core::eval
