// Converting literals to tensors without changing what they mean.
#include "author/literal.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

bool holds_integer(ElemType type, int64_t value) {
  const int bits = type == ElemType::boolean ? 1 : bit_width(type);
  if (!is_signed_integer(type)) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

bool holds_real(ElemType type, double value) {
  if (value != std::trunc(value)) return false;
  if (value >= 0x1p63) return type == ElemType::uint64 && value < 0x1p64;
  return value >= -0x1p63 && holds_integer(type, static_cast<int64_t>(value));
}

bool holds_item(ElemType type, const Literal& literal, int64_t i) {
  if ((literal.category == Category::string) != (type == ElemType::string) || is_complex(type)) return false;
  if (type == ElemType::string || is_float(type)) return true;
  return literal.category == Category::real ? holds_real(type, literal.reals[i]) : holds_integer(type, literal.ints[i]);
}

std::string item_text(const Literal& literal, int64_t i) {
  switch (literal.category) {
    case Category::boolean:
      return literal.ints[i] ? "True" : "False";
    case Category::integer:
      return cat(literal.ints[i]);
    case Category::real: {
      const std::string digits = cat(literal.reals[i]);
      return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
    }
    case Category::string:
      break;
  }
  return quote(literal.strings[i]);
}

}  // namespace

std::vector<double> Literal::as_reals() const {
  return category == Category::real ? reals : std::vector<double>(ints.begin(), ints.end());
}

Literal Literal::item(int64_t i) const {
  if (category == Category::string) return string(strings[i]);
  return category == Category::real ? real(reals[i]) : Literal{category, false, {ints[i]}, {}, {}};
}

bool Literal::is_true() const {
  if (is_list) return size() > 0;
  if (category == Category::string) return !strings[0].empty();
  return category == Category::real ? reals[0] != 0 : ints[0] != 0;
}

bool operator==(const Literal& a, const Literal& b) {
  const auto same_bits = [](double x, double y) { return std::bit_cast<uint64_t>(x) == std::bit_cast<uint64_t>(y); };
  return a.category == b.category && a.dims() == b.dims() && a.ints == b.ints && a.strings == b.strings &&
         std::equal(a.reals.begin(), a.reals.end(), b.reals.begin(), b.reals.end(), same_bits);
}

std::string to_string(const Literal& literal) {
  std::vector<std::string> items(literal.size());
  for (int64_t i = 0; i < literal.size(); ++i) items[i] = item_text(literal, i);
  return literal.is_list ? cat('[', join(items), ']') : items[0];
}

Literal concatenate(const Literal& a, const Literal& b) {
  Literal result = a.size() == 0 ? b : a;
  result.is_list = true;
  if (a.size() == 0 || b.size() == 0) return result;
  if ((a.category == Category::string) != (b.category == Category::string))
    throw Error("strings and numbers cannot be mixed");
  result.category = std::max(a.category, b.category);
  if (result.category == Category::real) {
    result = Literal::list(a.as_reals());
    for (const double item : b.as_reals()) result.reals.push_back(item);
  } else {
    result.ints.insert(result.ints.end(), b.ints.begin(), b.ints.end());
    result.strings.insert(result.strings.end(), b.strings.begin(), b.strings.end());
  }
  return result;
}

Category category_of(ElemType type) {
  if (type == ElemType::boolean) return Category::boolean;
  if (type == ElemType::string) return Category::string;
  return is_integer(type) ? Category::integer : Category::real;
}

ElemType default_type(Category category) {
  return category == Category::real ? ElemType::float32 : exact_type(category);
}

ElemType exact_type(Category category) {
  constexpr ElemType kTypes[] = {ElemType::boolean, ElemType::int64, ElemType::float64, ElemType::string};
  return kTypes[static_cast<int>(category)];
}

void require_fits(const Literal& literal, ElemType type) {
  for (int64_t i = 0; i < literal.size(); ++i) {
    if (!holds_item(type, literal, i))
      throw Error(cat(to_string(type), " cannot hold the literal ", item_text(literal, i), "; cast the tensor first"));
  }
}

Tensor to_tensor(const Literal& literal, ElemType type) {
  require_fits(literal, type);
  Ints dims = literal.dims();
  if (type == ElemType::string) return Tensor::from_strings(std::move(dims), literal.strings);
  if (literal.category == Category::real) return Tensor::from_doubles(type, std::move(dims), literal.reals);
  return Tensor::from_ints(type, std::move(dims), literal.ints);
}

Literal to_literal(const Tensor& tensor) {
  Literal literal{category_of(tensor.type()), tensor.rank() > 0};
  if (literal.category == Category::string) {
    literal.strings = tensor.strings();
  } else if (literal.category == Category::real) {
    literal.reals = tensor.to_doubles();
  } else {
    literal.ints = tensor.to_ints();
  }
  return literal;
}

}  // namespace onnxc::core
