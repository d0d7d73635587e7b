// Checked access to a kernel's operands.
#include "eval/kernel.h"

#include <algorithm>

#include "ir/elements.h"
#include "ops/views.h"
#include "support/limits.h"

namespace onnxc::core::eval {

void decline() { throw Declined{}; }

const Tensor& Call::input(size_t i) const {
  require(has_input(i));
  return inputs[i];
}

const Tensor& Call::real_input(size_t i) const {
  require(is_float(input(i).type()));
  return inputs[i];
}

Ints Call::int_list(size_t i) const {
  require(is_integer(input(i).type()) && input(i).rank() <= 1);
  return inputs[i].to_ints();
}

int64_t Call::int_scalar(size_t i) const {
  require(is_integer(input(i).type()) && input(i).size() == 1);
  return inputs[i].to_ints()[0];
}

double Call::scalar(size_t i) const {
  require(input(i).size() == 1);
  return inputs[i].to_doubles()[0];
}

Ints Call::int_list_or_attribute(size_t i, std::string_view name) const {
  return has_input(i) ? int_list(i) : node.ints_attribute(name);
}

int Call::axis(int rank) const { return checked_axis(int_attribute(node, "axis"), rank); }

ElemType Call::type_attribute(std::string_view name, ElemType fallback) const {
  const int64_t number = int_attribute(node, name);
  require(number >= 0 && number < kElemTypeCount);
  return number == 0 ? fallback : static_cast<ElemType>(number);
}

void Call::reserve(ElemType type, const Ints& dims) {
  require_sane(dims);
  require(type == ElemType::string || bit_width(type) != 0);
  const int64_t count = element_count(dims).value_or(0);
  // The length of strings is checked once they exist.
  const int64_t bytes = type == ElemType::string ? count : raw_byte_size(type, count);
  require(bytes <= bytes_left_);
  bytes_left_ -= bytes;
}

void require_sane(const Ints& dims) {
  require(dims.size() <= kMaxRank);
  const bool empty = std::find(dims.begin(), dims.end(), 0) != dims.end();
  int64_t extent = 1;
  for (const int64_t dim : dims) extent = checked_product(extent, dim == 0 ? 1 : dim);
  require(extent <= int64_t{1} << (empty ? 26 : 36));
}

int checked_axis(int64_t axis, int rank) { return static_cast<int>(checked_index(axis, rank)); }

Ints checked_axes(Ints axes, int rank) {
  std::optional<Ints> normalized = normalize_axes(std::move(axes), rank);
  if (!normalized) decline();
  return std::move(*normalized);
}

int64_t checked_index(int64_t index, int64_t size) {
  require(index >= -size && index < size);
  return index < 0 ? index + size : index;
}

int64_t checked_product(int64_t a, int64_t b) {
  require(a >= 0 && b >= 0 && (a == 0 || b <= INT64_MAX / a));
  return a * b;
}

}  // namespace onnxc::core::eval
