// One encoder and one decoder for all narrow floats, driven by a description of each format.
#include "ir/minifloat.h"

#include <cmath>
#include <limits>

namespace onnxc::core {
namespace {

enum class Specials : uint8_t {
  ieee,               // The top exponent holds infinity and NaNs.
  top_code_nan,       // "fn": only the largest magnitude is NaN.
  negative_zero_nan,  // "fnuz"
  none,
};

struct FloatFormat {
  int exponent_bits, mantissa_bits, bias;
  Specials specials;

  int sign_bit() const { return 1 << (exponent_bits + mantissa_bits); }
  // The code of the largest finite number.
  int largest() const {
    if (specials == Specials::ieee) return sign_bit() - (1 << mantissa_bits) - 1;
    return sign_bit() - (specials == Specials::top_code_nan ? 2 : 1);
  }
};

FloatFormat float_format_of(ElemType type) {
  switch (type) {
    case ElemType::float16:
      return {5, 10, 15, Specials::ieee};
    case ElemType::bfloat16:
      return {8, 7, 127, Specials::ieee};
    case ElemType::float8e4m3fn:
      return {4, 3, 7, Specials::top_code_nan};
    case ElemType::float8e4m3fnuz:
      return {4, 3, 8, Specials::negative_zero_nan};
    case ElemType::float8e5m2:
      return {5, 2, 15, Specials::ieee};
    case ElemType::float8e5m2fnuz:
      return {5, 2, 16, Specials::negative_zero_nan};
    case ElemType::float6e2m3:
      return {2, 3, 1, Specials::none};
    case ElemType::float6e3m2:
      return {3, 2, 3, Specials::none};
    default:
      return {2, 1, 1, Specials::none};
  }
}

int nan_code(const FloatFormat& format, int sign) {
  switch (format.specials) {
    case Specials::ieee:
      return sign | (format.largest() + 1) | 1 << (format.mantissa_bits - 1);
    case Specials::top_code_nan:
      return sign | (format.largest() + 1);
    case Specials::negative_zero_nan:
      return format.sign_bit();
    default:
      return sign ^ format.sign_bit();  // No NaN to give: a zero, as in the `onnx` package.
  }
}

int overflow_code(const FloatFormat& format, int sign, bool saturate) {
  if (saturate || format.specials == Specials::none) return sign | format.largest();
  return format.specials == Specials::ieee ? sign | (format.largest() + 1) : nan_code(format, sign);
}

// The code of a finite `magnitude` if the exponent had no upper limit. A carry out of the mantissa is right as it is.
int unbounded_code(const FloatFormat& format, double magnitude) {
  if (magnitude == 0) return 0;
  const int exponent = std::max(std::ilogb(magnitude), 1 - format.bias);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  return ((exponent + format.bias - 1) << format.mantissa_bits) + steps;
}

constexpr int kPowerBias = 127;
constexpr int kPowerNan = 255;

int encode_power_of_two(double magnitude, Narrowing narrowing) {
  if (std::isnan(magnitude)) return kPowerNan;
  if (magnitude < 0x1p-127) return narrowing.saturate ? 0 : kPowerNan;
  if (magnitude > 0x1p127) return narrowing.saturate ? kPowerNan - 1 : kPowerNan;
  const int exponent = std::ilogb(magnitude);
  const double fraction = std::ldexp(magnitude, -exponent);
  const bool up = narrowing.power_rounding == PowerRounding::up
                      ? fraction > 1
                      : narrowing.power_rounding == PowerRounding::nearest && fraction >= 1.5;
  return exponent + kPowerBias + (up ? 1 : 0);
}

}  // namespace

bool is_minifloat(ElemType type) { return is_float(type) && bit_width(type) < 32; }

float decode_minifloat(ElemType type, uint16_t bits) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  if (type == ElemType::float16) return from_float16(bits);
  if (type == ElemType::bfloat16) return from_bfloat16(bits);
  if (type == ElemType::float8e8m0) return bits == kPowerNan ? kNan : std::ldexp(1.0F, bits - kPowerBias);
  const FloatFormat format = float_format_of(type);
  if (format.specials == Specials::negative_zero_nan && bits == format.sign_bit()) return kNan;
  const float sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  const int code = bits & (format.sign_bit() - 1);
  if (code > format.largest()) {
    const bool infinite = format.specials == Specials::ieee && code == format.largest() + 1;
    return std::copysign(infinite ? std::numeric_limits<float>::infinity() : kNan, sign);
  }
  const int exponent = std::max(code >> format.mantissa_bits, 1);
  const int steps = code - ((exponent - 1) << format.mantissa_bits);
  return sign * std::ldexp(static_cast<float>(steps), exponent - format.bias - format.mantissa_bits);
}

uint16_t encode_minifloat(ElemType type, double value, Narrowing narrowing) {
  if (type == ElemType::float8e8m0) return encode_power_of_two(std::fabs(value), narrowing);
  const FloatFormat format = float_format_of(type);
  const int sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return nan_code(format, sign);
  const int code = std::isinf(value) ? format.largest() + 1 : unbounded_code(format, std::fabs(value));
  if (code > format.largest()) return overflow_code(format, sign, narrowing.saturate && bit_width(type) == 8);
  return code == 0 && format.specials == Specials::negative_zero_nan ? 0 : sign | code;
}

}  // namespace onnxc::core
