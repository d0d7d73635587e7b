// Arithmetic between literals, as Python does it, except that an integer must fit 64 bits.
#include <cmath>

#include "author/arithmetic.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

[[noreturn]] void refuse_literals(const Literal& a, const Literal& b) {
  throw Error(cat("this operator cannot combine the literals ", to_string(a), " and ", to_string(b)));
}

int64_t checked(Binary op, int64_t a, int64_t b) {
  int64_t result = 0;
  const bool overflows = op == Binary::add        ? __builtin_add_overflow(a, b, &result)
                         : op == Binary::subtract ? __builtin_sub_overflow(a, b, &result)
                                                  : __builtin_mul_overflow(a, b, &result);
  if (overflows) throw Error("the result does not fit int64");
  return result;
}

template <class T>
Literal compare_literals(Binary op, const T& a, const T& b) {
  const bool results[] = {a == b, a != b, (a < b), a <= b, (a > b), a >= b};
  return Literal::boolean(results[static_cast<int>(op) - static_cast<int>(Binary::equal)]);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if (exponent & 1) result = checked(Binary::multiply, result, base);
    if (exponent > 1) base = checked(Binary::multiply, base, base);
  }
  return result;
}

int64_t fold_integers(Binary op, int64_t a, int64_t b) {
  if (op <= Binary::multiply) return checked(op, a, b);
  if (op == Binary::power) return integer_power(a, b);
  if (op == Binary::bit_and) return a & b;
  if (op == Binary::bit_or) return a | b;
  if (op == Binary::bit_xor) return a ^ b;
  if (b == -1) return op == Binary::modulo ? 0 : checked(Binary::subtract, 0, a);
  const bool rounds_up = a % b != 0 && (a < 0) != (b < 0);
  return op == Binary::modulo ? a % b + (rounds_up ? b : 0) : a / b - (rounds_up ? 1 : 0);
}

double fold_reals(Binary op, double a, double b) {
  if (op == Binary::add) return a + b;
  if (op == Binary::subtract) return a - b;
  if (op == Binary::multiply) return a * b;
  if (op == Binary::divide) return a / b;
  if (op == Binary::power) return std::pow(a, b);
  const double rest = std::fmod(a, b);
  const bool rounds_up = rest != 0 && (rest < 0) != (b < 0);
  return op == Binary::modulo ? rest + (rounds_up ? b : 0) : std::round((a - rest) / b) - (rounds_up ? 1 : 0);
}

Literal fold_lists_or_strings(Binary op, const Literal& a, const Literal& b) {
  if (op == Binary::add && a.is_list && b.is_list) return concatenate(a, b);
  if (op == Binary::equal || op == Binary::not_equal) {
    const bool same = a.is_list == b.is_list && a.strings == b.strings && a.as_reals() == b.as_reals();
    return Literal::boolean(same == (op == Binary::equal));
  }
  if (a.is_list || b.is_list || a.category != b.category) refuse_literals(a, b);
  if (op == Binary::add) return Literal::string(a.strings[0] + b.strings[0]);
  if (op < Binary::equal) refuse_literals(a, b);
  return compare_literals(op, a.strings[0], b.strings[0]);
}

}  // namespace

Literal fold(Binary op, const Literal& a, const Literal& b) {
  const Category category = std::max(a.category, b.category);
  if (a.is_list || b.is_list || category == Category::string) return fold_lists_or_strings(op, a, b);
  const double x = a.as_reals()[0], y = b.as_reals()[0];
  const bool is_real = category == Category::real;
  if (op >= Binary::equal) return is_real ? compare_literals(op, x, y) : compare_literals(op, a.ints[0], b.ints[0]);
  if (op == Binary::matrix_multiply || (op >= Binary::bit_and && is_real)) refuse_literals(a, b);
  if (y == 0 && op >= Binary::divide && op <= Binary::modulo) throw Error("division by zero");
  if (is_real || op == Binary::divide || (op == Binary::power && y < 0)) return Literal::real(fold_reals(op, x, y));
  const int64_t result = fold_integers(op, a.ints[0], b.ints[0]);
  return op >= Binary::bit_and && category == Category::boolean ? Literal::boolean(result != 0)
                                                                : Literal::integer(result);
}

}  // namespace onnxc::core
