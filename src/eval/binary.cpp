// Elementwise operators with several operands: arithmetic, comparisons, logic, Clip and Where.
#include <cmath>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"
#include "ir/elements.h"

namespace onnxc::core::eval {
namespace {

bool is_comparison(Op op) {
  return op == Op::Equal || op == Op::Less || op == Op::LessOrEqual || op == Op::Greater || op == Op::GreaterOrEqual;
}

// Results are carried in T. The comparisons and Min and Max see the operands as `Seen`.
template <class T, class Seen = T>
Combiner<T> ordering_combiner(Op op) {
  switch (op) {
    case Op::Equal:
      return [](T a, T b) -> T { return a == b; };
    case Op::Less:
      return [](T a, T b) -> T { return Seen(a) < Seen(b); };
    case Op::LessOrEqual:
      return [](T a, T b) -> T { return Seen(a) <= Seen(b); };
    case Op::Greater:
      return [](T a, T b) -> T { return Seen(a) > Seen(b); };
    case Op::GreaterOrEqual:
      return [](T a, T b) -> T { return Seen(a) >= Seen(b); };
    case Op::Min:
      return [](T a, T b) { return Seen(b) < Seen(a) || std::isnan(b) ? b : a; };
    case Op::Max:
      return [](T a, T b) { return Seen(b) > Seen(a) || std::isnan(b) ? b : a; };
    default:
      decline();
  }
}

uint64_t as_unsigned(int64_t value) { return static_cast<uint64_t>(value); }

// Dividing the lowest number by -1 traps on common processors.
template <class Narrow>
int64_t signed_quotient(int64_t a, int64_t b) {
  require(b != 0 && (b != -1 || a != std::numeric_limits<Narrow>::min()));
  return a / b;
}

int64_t unsigned_quotient(int64_t a, int64_t b) {
  require(b != 0);
  return static_cast<int64_t>(as_unsigned(a) / as_unsigned(b));
}

template <class T>
Tensor map_pairs(ElemType type, const Tensor& a, const Tensor& b, const std::function<T(T, T)>& function) {
  return map_runs<T>(type, Tensors{a, b}, [&](const Run<T>& run) {
    for (int64_t i = 0; i < run.size; ++i) run.x[i] = function(run.x[i], run.y[i]);
  });
}

// Rules scale whole weights with these, so each has a loop of its own, which vectorises.
void real_arithmetic(Op op, const Run<double>& run) {
  const auto [x, y, unused, size] = run;
  if (op == Op::Add) {
    for (int64_t i = 0; i < size; ++i) x[i] += y[i];
  } else if (op == Op::Sub) {
    for (int64_t i = 0; i < size; ++i) x[i] -= y[i];
  } else if (op == Op::Mul) {
    for (int64_t i = 0; i < size; ++i) x[i] *= y[i];
  } else {
    for (int64_t i = 0; i < size; ++i) x[i] /= y[i];
  }
}

template <class Function>
Tensor map_string_pairs(const Tensor& a, const Tensor& b, Function function) {
  require(a.type() == ElemType::string && b.type() == ElemType::string);
  const Ints dims = broadcast_dims(a.dims(), b.dims());
  return function(dims, broadcast_to(a, dims).strings(), broadcast_to(b, dims).strings());
}

Tensor equal_strings(const Tensor& a, const Tensor& b) {
  return map_string_pairs(a, b, [](const Ints& dims, const auto& left, const auto& right) {
    Ints equal(left.size());
    for (size_t i = 0; i < left.size(); ++i) equal[i] = left[i] == right[i];
    return tensor_of(ElemType::boolean, dims, equal);
  });
}

Tensors string_concat_kernel(Call& call) {
  call.reserve(ElemType::string, broadcast_dims(call.inputs));
  return {map_string_pairs(call.input(0), call.input(1), [](const Ints& dims, auto left, const auto& right) {
    for (size_t i = 0; i < left.size(); ++i) left[i] += right[i];
    return Tensor::from_strings(dims, std::move(left));
  })};
}

// Before opset 7, `axis` says where the second operand's dims begin among the first's.
Tensor second_operand(const Call& call) {
  const Tensor& b = call.input(1);
  if (!call.flag("broadcast") || !call.node.attribute("axis")) return b;
  const int rank = call.input(0).rank() - call.axis(call.input(0).rank());
  require(b.rank() <= rank);
  Ints dims = b.dims();
  dims.resize(rank, 1);
  return b.reshaped(dims);
}

// The two operands, once a result of `type` is reserved for them.
std::pair<Tensor, Tensor> reserved_pair(Call& call, ElemType type) {
  Tensor b = second_operand(call);
  call.reserve(type, broadcast_dims(call.input(0).dims(), b.dims()));
  return {call.input(0), std::move(b)};
}

Tensors binary_kernel(Call& call) {
  const Op op = call.node.op();
  const auto [a, b] = reserved_pair(call, is_comparison(op) ? ElemType::boolean : call.input(0).type());
  return {combine(op, a, b)};
}

Tensors variadic_kernel(Call& call) {
  const Op op = call.node.op();
  Tensor result = call.input(0);
  call.reserve(result.type(), broadcast_dims(call.inputs));
  for (const Tensor& next : call.inputs.subspan(1))
    result = combine(op == Op::Sum || op == Op::Mean ? Op::Add : op, result, next);
  if (op != Op::Mean) return {result};
  return {combine(Op::Div, result, Tensor::scalar(call.real_input(0).type(), static_cast<double>(call.inputs.size())))};
}

Tensors pow_kernel(Call& call) {
  const ElemType type = call.input(0).type();
  const auto [base, exponent] = reserved_pair(call, type);
  return {map_pairs<double>(type, base, exponent, [type](double x, double y) {
    const double power = std::pow(x, y);
    // Runtimes raise integers in double or by multiplying. Both agree only while double is exact.
    if (!is_float(type)) require(fits(type, power) && std::fabs(power) < kMaxExactInteger);
    if (!is_float(type)) require(std::fabs(y) < kMaxExactInteger && (y == std::trunc(y) || power < 0x1p20));
    return power;
  })};
}

double real_remainder(double a, double b, bool truncate) {
  const double rest = std::fmod(a, b);
  if (truncate) return rest;
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Tensors mod_kernel(Call& call) {
  const ElemType type = call.input(0).type();
  const auto [a, b] = reserved_pair(call, type);
  const bool truncate = call.flag("fmod");
  require(b.type() == type);
  if (is_float(type))
    return {map_pairs<double>(type, a, b, [=](double x, double y) { return real_remainder(x, y, truncate); })};
  const Combiner<int64_t> divide = combiner_for<int64_t>(Op::Div, type);
  const bool takes_divisor_sign = !truncate && is_signed_integer(type);
  return {map_pairs<int64_t>(type, a, b, [=](int64_t x, int64_t y) {
    const auto rest = static_cast<int64_t>(as_unsigned(x) - as_unsigned(divide(x, y)) * as_unsigned(y));
    return takes_divisor_sign && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  })};
}

Tensors bit_shift_kernel(Call& call) {
  const ElemType type = call.input(0).type();
  const auto [a, b] = reserved_pair(call, type);
  const std::string_view direction = string_attribute(call.node, "direction");
  require(is_integer(type) && b.type() == type && (direction == "LEFT" || direction == "RIGHT"));
  const bool left = direction == "LEFT", extends_sign = !left && is_signed_integer(type);
  const bool any_distance = call.opset >= 28;
  return {map_pairs<int64_t>(type, a, b, [=](int64_t x, int64_t distance) -> int64_t {
    if (distance < 0 || distance >= bit_width(type)) {
      require(any_distance);
      return extends_sign && x < 0 ? -1 : 0;
    }
    if (extends_sign) return x >> distance;
    return static_cast<int64_t>(left ? as_unsigned(x) << distance : as_unsigned(x) >> distance);
  })};
}

Tensors prelu_kernel(Call& call) {
  const Tensor& x = call.input(0);
  require(call.opset >= 7 && broadcast_dims(call.inputs) == x.dims());
  call.reserve(x.type(), x.dims());
  return {combine(Op::PRelu, x, call.input(1))};
}

// A bound is applied only where it is passed, so a NaN stays and a zero keeps its sign.
template <class T>
Tensor clamp_side(const Tensor& x, const Tensor& bound, Op passes) {
  require(bound.type() == x.type() && bound.size() == 1);
  const Combiner<T> is_past = combiner_for<T>(passes, x.type());
  return map_pairs<T>(x.type(), x, bound.reshaped({}), [=](T a, T b) {
    require(!std::isnan(b));
    return is_past(a, b) != 0 ? b : a;
  });
}

// An omitted bound is the type's largest finite number, so infinities do not pass.
Tensor clip_bound(const Call& call, int input, std::string_view attribute, float sign) {
  if (call.has_input(input)) return call.input(input);
  const ElemType type = call.input(0).type();
  if (!is_float(type)) return {};
  if (call.opset >= 11 && type == ElemType::float64)
    return Tensor::scalar(type, sign * std::numeric_limits<double>::max());
  return Tensor::scalar(type, call.node.float_attribute(attribute, sign * std::numeric_limits<float>::max()));
}

Tensors clip_kernel(Call& call) {
  Tensor x = call.input(0);
  call.reserve(x.type(), x.dims());
  const auto clamp = is_float(x.type()) ? clamp_side<double> : clamp_side<int64_t>;
  if (const Tensor low = clip_bound(call, 1, "min", -1)) x = clamp(x, low, Op::Less);
  if (const Tensor high = clip_bound(call, 2, "max", 1)) x = clamp(x, high, Op::Greater);
  return {x};
}

Tensors where_kernel(Call& call) {
  const Tensor &condition = call.input(0), &yes = call.input(1), &no = call.input(2);
  require(condition.type() == ElemType::boolean && yes.type() == no.type());
  const Ints dims = broadcast_dims(call.inputs);
  call.reserve(yes.type(), dims);
  const Cells conditions(condition), sources[] = {Cells(yes), Cells(no)};
  Assembly result(yes.type(), dims);
  Odometer at(dims, {broadcast_strides(yes.dims(), dims), broadcast_strides(no.dims(), dims),
                     broadcast_strides(condition.dims(), dims)});
  for (int64_t i = 0; !at.done(); at.advance()) {
    const int side = *conditions.at(at.offset(2)) != std::byte{0} ? 0 : 1;
    result.copy(i++, sources[side], at.offset(side));
  }
  return {result.finish()};
}

}  // namespace

template <>
Combiner<double> combiner_for<double>(Op op, ElemType /*type*/) {
  switch (op) {
    case Op::Add:
      return [](double a, double b) { return a + b; };
    case Op::Mul:
      return [](double a, double b) { return a * b; };
    case Op::PRelu:
      return [](double x, double slope) { return x > 0 ? x : x * slope; };
    default:
      return ordering_combiner<double>(op);
  }
}

template <>
Combiner<int64_t> combiner_for<int64_t>(Op op, ElemType type) {
  using I = int64_t;
  const bool is_uint64 = type == ElemType::uint64;
  switch (op) {
    case Op::Add:
      return [](I a, I b) { return static_cast<I>(as_unsigned(a) + as_unsigned(b)); };
    case Op::Sub:
      return [](I a, I b) { return static_cast<I>(as_unsigned(a) - as_unsigned(b)); };
    case Op::Mul:
      return [](I a, I b) { return static_cast<I>(as_unsigned(a) * as_unsigned(b)); };
    case Op::Div:
      if (is_uint64) return unsigned_quotient;
      return type == ElemType::int32 ? signed_quotient<int32_t> : signed_quotient<int64_t>;
    case Op::And:
    case Op::BitwiseAnd:
      return [](I a, I b) { return a & b; };
    case Op::Or:
    case Op::BitwiseOr:
      return [](I a, I b) { return a | b; };
    case Op::Xor:
    case Op::BitwiseXor:
      return [](I a, I b) { return a ^ b; };
    case Op::PRelu:
      if (is_uint64) return [](I x, I /*slope*/) { return x; };
      return [](I x, I slope) { return x > 0 ? x : static_cast<I>(as_unsigned(x) * as_unsigned(slope)); };
    default:
      return is_uint64 ? ordering_combiner<I, uint64_t>(op) : ordering_combiner<I>(op);
  }
}

Tensor combine(Op op, const Tensor& a, const Tensor& b) {
  if (a.type() == ElemType::string && op == Op::Equal) return equal_strings(a, b);
  require(a.type() == b.type() && is_numeric(a.type()));
  const ElemType type = is_comparison(op) ? ElemType::boolean : a.type();
  if (!is_float(a.type())) return map_pairs<int64_t>(type, a, b, combiner_for<int64_t>(op, a.type()));
  if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Div)
    return map_pairs<double>(type, a, b, combiner_for<double>(op, a.type()));
  return deferred_runs(type, {a, b}, [op](const Run<double>& run) { real_arithmetic(op, run); });
}

KernelTable binary_kernels() {
  KernelTable table{
      {Op::Min, variadic_kernel},
      {Op::Max, variadic_kernel},
      {Op::Sum, variadic_kernel, Exact::except_floats},
      {Op::Mean, variadic_kernel, Exact::never},
      {Op::Pow, pow_kernel, Exact::except_floats},
      {Op::Mod, mod_kernel},
      {Op::BitShift, bit_shift_kernel},
      {Op::PRelu, prelu_kernel},
      {Op::Clip, clip_kernel},
      {Op::Where, where_kernel},
      {Op::StringConcat, string_concat_kernel},
  };
  for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::And, Op::Or, Op::Xor, Op::BitwiseAnd, Op::BitwiseOr,
                      Op::BitwiseXor, Op::Equal, Op::Less, Op::LessOrEqual, Op::Greater, Op::GreaterOrEqual})
    table.push_back({op, binary_kernel});
  return table;
}

}  // namespace onnxc::core::eval
