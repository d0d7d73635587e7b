// Short texts for tensors and attributes, and for how two of them differ.
#include "report/weights.h"

#include <algorithm>
#include <cmath>

#include "ir/elements.h"
#include "onnxc/error.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kMaxListed = 8;
// Measuring takes 16 bytes an element.
constexpr int64_t kMaxMeasured = int64_t{1} << 25;

template <class Items>
std::string brief_list(const Items& items) {
  if (std::ssize(items) <= kMaxListed) return join(items, ",");
  return cat(join(std::span(items).first(kMaxListed), ","), ",...");
}

std::string brief_elements(const Tensor& tensor) {
  if (tensor.type() == ElemType::string) return brief_list(tensor.strings());
  if (!is_float(tensor.type())) return brief_list(tensor.to_ints());
  const std::vector<double> numbers = tensor.to_doubles();
  return tensor.type() == ElemType::float64 ? brief_list(numbers)
                                            : brief_list(std::vector<float>(numbers.begin(), numbers.end()));
}

std::string measured_difference(const Tensor& before, const Tensor& after) {
  if (!is_numeric(before.type()) || before.size() > kMaxMeasured) return "the elements differ";
  const std::vector<double> a = before.to_doubles(), b = after.to_doubles();
  int64_t count = 0;
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    ++count;
    largest = std::isnan(a[i] - b[i]) ? INFINITY : std::max(largest, std::abs(a[i] - b[i]));
  }
  if (count == 0) return "the elements differ only in their bits";
  return cat(count, " of ", a.size(), " elements ", count == 1 ? "differs" : "differ", ", by up to ",
             static_cast<float>(largest));
}

}  // namespace

std::string brief_text(const Tensor& tensor) {
  if (!tensor) return "none";
  std::string type = cat(to_string(tensor.type()), '[', join(tensor.dims(), ","), ']');
  if (tensor.size() > kMaxListed || (!is_numeric(tensor.type()) && tensor.type() != ElemType::string)) return type;
  try {
    return cat(type, " {", brief_elements(tensor), '}');
  } catch (const Error&) {
    return type;  // Its data file is missing.
  }
}

std::string brief_text(const Attribute& attribute) {
  if (!attribute.reference.empty()) return cat('@', attribute.reference);
  switch (attribute.kind) {
    case AttrKind::integer:
      return cat(attribute.integer());
    case AttrKind::real:
      return cat(attribute.real());
    case AttrKind::string:
      return quote(attribute.string());
    case AttrKind::tensor:
      return brief_text(attribute.tensor());
    case AttrKind::integers:
      return cat('[', brief_list(attribute.integers()), ']');
    case AttrKind::reals:
      return cat('[', brief_list(attribute.reals()), ']');
    case AttrKind::strings:
      return cat('[', brief_list(attribute.strings()), ']');
    default:
      return attribute.types().size() == 1 ? to_string(attribute.types()[0]) : std::string(to_string(attribute.kind));
  }
}

std::optional<std::string> difference_of(const Tensor& before, const Tensor& after) {
  if (identical(before, after)) return std::nullopt;
  const std::string a = brief_text(before), b = brief_text(after);
  return a == b ? cat(a, ": ", measured_difference(before, after)) : cat(a, " -> ", b);
}

std::optional<std::string> difference_of(const SparseTensor& before, const SparseTensor& after) {
  if (before.dims != after.dims) return cat('[', join(before.dims, ","), "] -> [", join(after.dims, ","), ']');
  return difference_of(before.indices, after.indices) ? "the indices differ"
                                                      : difference_of(before.values, after.values);
}

std::optional<std::string> difference_of(const Attribute& before, const Attribute& after) {
  const auto same_sparse = [](const SparseTensor& a, const SparseTensor& b) { return !difference_of(a, b); };
  const auto same_type = [](const Type& a, const Type& b) { return to_string(a) == to_string(b); };
  bool same = before.kind == after.kind && before.reference == after.reference;
  if (same && before.tensor()) return difference_of(before.tensor(), after.tensor());
  if (!before.graphs().empty() || !before.sparse_tensors().empty() || !before.types().empty()) {
    same = same && before.graphs().size() == after.graphs().size() &&
           std::ranges::equal(before.sparse_tensors(), after.sparse_tensors(), same_sparse) &&
           std::ranges::equal(before.types(), after.types(), same_type);
  } else if (before.reference.empty()) {
    same = same && same_value(before, after);
  }
  if (same) return std::nullopt;
  const std::string a = brief_text(before), b = brief_text(after);
  return a == b ? "the values differ" : cat(a, " -> ", b);
}

}  // namespace onnxc::core
