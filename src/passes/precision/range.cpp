#include "passes/precision/range.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/elements.h"
#include "ops/schema.h"

namespace onnxc::core {
namespace {

struct HalfLimits {
  double largest, smallest_normal, smallest_accurate;
};

HalfLimits limits_of(ElemType half) {
  return half == ElemType::float16 ? HalfLimits{65504, 0x1p-14, 0x1p-18} : HalfLimits{0x1.fep127, 0x1p-126, 0x1p-127};
}

bool is_harmless_attribute(const Node& node, const Attribute& attribute) {
  // A bound beyond the range of the data clips nothing, and neither does the infinity that it becomes.
  if (node.is(Op::Clip)) return attribute.name == "max" ? attribute.real() > 1 : attribute.real() < -1;
  // These operators add their epsilon in float, whatever the type of the data.
  const Schema* schema = schema_of(node);
  if (attribute.name == "epsilon") return !schema || schema->attribute("stash_type");
  return attribute.name == "seed" || attribute.name == "momentum" || attribute.name == "mask_filter_value";
}

}  // namespace

NumberRange NumberRange::of(const Tensor& tensor) {
  NumberRange range;
  if (!tensor || !is_numeric(tensor.type())) return range;
  const Bytes bytes = tensor.bytes();
  std::array<double, 1024> block{};
  for (int64_t first = 0; first < tensor.size(); first += std::ssize(block)) {
    const int64_t count = std::min<int64_t>(std::ssize(block), tensor.size() - first);
    load_elements(tensor.type(), bytes.view.data(), first, count, block.data());
    for (int64_t i = 0; i < count; ++i) range.add(block[i]);
  }
  return range;
}

void NumberRange::add(double number) {
  if (number == 0 || !std::isfinite(number)) return;
  smallest = std::min(smallest, std::abs(number));
  largest = std::max(largest, std::abs(number));
}

Magnitude NumberRange::magnitude_in(ElemType half) const {
  if (largest > limits_of(half).largest) return Magnitude::huge;
  return largest > 0 && largest < limits_of(half).smallest_normal ? Magnitude::delicate : Magnitude::ordinary;
}

bool NumberRange::loses_digits_in(ElemType half) const { return smallest < limits_of(half).smallest_accurate; }

Magnitude magnitude_of_attributes(const Node& node, ElemType half) {
  NumberRange range;
  bool is_unknown = false;
  for (const Attribute& attribute : node.attributes()) {
    const bool may_hold_floats = attribute.kind == AttrKind::real || attribute.kind == AttrKind::reals ||
                                 attribute.kind == AttrKind::tensor || attribute.kind == AttrKind::sparse_tensor;
    if (!may_hold_floats || is_harmless_attribute(node, attribute)) continue;
    is_unknown |= !attribute.reference.empty();
    const auto& sparse = attribute.sparse_tensors();
    const NumberRange own = NumberRange::of(sparse.empty() ? dense_tensor_of(attribute) : sparse.front().values);
    range.add(own.smallest);
    range.add(own.largest);
  }
  if (range.magnitude_in(half) == Magnitude::huge) return Magnitude::huge;
  return is_unknown || range.loses_digits_in(half) ? Magnitude::delicate : Magnitude::ordinary;
}

}  // namespace onnxc::core
