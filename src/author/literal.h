// Literal: a number, a string or a list written in a program. It has no element type until it meets a tensor.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/tensor.h"

namespace onnxc::core {

// Ordered: a mixture of numbers belongs to the last of its categories.
enum class Category : uint8_t { boolean, integer, real, string };

struct Literal {
  Category category = Category::integer;
  bool is_list = false;
  Ints ints;  // Booleans too. Only the list of the category is filled.
  std::vector<double> reals;
  std::vector<std::string> strings;
  Ints nested_dims{};  // The shape of a list of lists, whose items are then held flat.

  static Literal boolean(bool value) { return {Category::boolean, false, {value ? 1 : 0}, {}, {}}; }
  static Literal integer(int64_t value) { return {Category::integer, false, {value}, {}, {}}; }
  static Literal real(double value) { return {Category::real, false, {}, {value}, {}}; }
  static Literal string(std::string value) { return {Category::string, false, {}, {}, {std::move(value)}}; }
  static Literal list(Ints values) { return {Category::integer, true, std::move(values), {}, {}}; }
  static Literal list(std::vector<double> values) { return {Category::real, true, {}, std::move(values), {}}; }
  static Literal list(std::vector<std::string> values) { return {Category::string, true, {}, {}, std::move(values)}; }

  int64_t size() const { return static_cast<int64_t>(ints.size() + reals.size() + strings.size()); }
  Ints dims() const { return !nested_dims.empty() ? nested_dims : is_list ? Ints{size()} : Ints{}; }
  std::vector<double> as_reals() const;
  Literal item(int64_t i) const;
  bool is_true() const;  // As Python judges it.
};

// The same bits: -0.0 is not 0.0, and NaN is itself.
bool operator==(const Literal& a, const Literal& b);
// As Python source, but for infinities and NaN.
std::string to_string(const Literal& literal);
// One list of the items of both. Throws if that mixes strings and numbers.
Literal concatenate(const Literal& a, const Literal& b);

Category category_of(ElemType type);
ElemType default_type(Category category);  // Of a literal that meets no tensor: bool, int64, float or string.
ElemType exact_type(Category category);    // The same with double, so that nothing is rounded.

// Throws unless `type` can hold every item. Floats may round; integers may neither truncate nor wrap.
void require_fits(const Literal& literal, ElemType type);
Tensor to_tensor(const Literal& literal, ElemType type);
// The elements of a tensor of rank 0 or 1.
Literal to_literal(const Tensor& tensor);

}  // namespace onnxc::core
