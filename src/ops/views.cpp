// Parameters from attributes or from constant inputs, checked.
#include "ops/views.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "support/limits.h"

namespace onnxc::core {
namespace {

Ints all_axes(size_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

std::optional<Ints> constant_ints(const Value* value) {
  const Tensor tensor = value ? value->constant() : Tensor();
  if (!tensor || !(is_integer(tensor.type()) || tensor.type() == ElemType::boolean)) return std::nullopt;
  return tensor.to_ints();
}

std::optional<double> constant_scalar(const Value* value) {
  if (!value || !value->is_constant() || (value->initializer() && value->initializer().size() != 1))
    return std::nullopt;
  const Tensor tensor = value->constant();
  if (tensor.size() != 1 || bit_width(tensor.type()) == 0 || is_complex(tensor.type())) return std::nullopt;
  return tensor.to_doubles().front();
}

std::optional<int> normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::optional<Ints> normalize_axes(Ints axes, int rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    const std::optional<int> normal = normalize_axis(axis, rank);
    if (!normal || seen[*normal]) return std::nullopt;
    seen[*normal] = true;
    axis = *normal;
  }
  return axes;
}

namespace op {

const Attribute& View::attribute(std::string_view name) const {
  const Attribute* found = node_.attribute(name);
  if (!found) found = default_attribute(op_, node_.opset(), name);
  return found ? *found : attribute_or_default(node_, name);
}

std::optional<Ints> View::list(int input, std::string_view name) const {
  if (node_.has_attribute_references()) return std::nullopt;
  if (node_.input(input)) return constant_ints(node_.input(input));
  return node_.ints_attribute(name);
}

Ints Conv::pads(size_t rank) const {
  return auto_pad() == "VALID" ? Ints(2 * rank) : node_.ints_attribute("pads", Ints(2 * rank));
}

std::optional<EinsumEquation> Einsum::equation() const {
  std::optional<EinsumEquation> parsed = parse_einsum(attribute("equation").string());
  if (parsed && std::ssize(parsed->operands) != node_.input_count()) return std::nullopt;
  return parsed;
}

std::string_view Resize::coordinate_mode() const {
  if (node_.opset() < 11) return "asymmetric";
  return attribute("coordinate_transformation_mode").string();
}

std::optional<Ints> Reduce::reduced_axes(int rank) const {
  std::optional<Ints> axes = this->axes();
  if (!axes) return std::nullopt;
  if (axes->empty()) return flag("noop_with_empty_axes") ? Ints() : all_axes(rank);
  axes = normalize_axes(std::move(*axes), rank);
  if (axes) std::sort(axes->begin(), axes->end());
  return axes;
}

std::optional<Ints> Transpose::permutation(std::optional<int> rank) const {
  if (node_.has_attribute_references()) return std::nullopt;
  const Attribute* written = node_.attribute("perm");
  if (!written) {
    if (!rank) return std::nullopt;
    Ints reversed = all_axes(*rank);
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }
  const Ints& order = written->integers();
  const int length = static_cast<int>(order.size());
  const auto is_listed = [&, axis = 0](int64_t) mutable { return std::ranges::find(order, axis++) != order.end(); };
  if (rank.value_or(length) != length || length > kMaxRank || !std::ranges::all_of(order, is_listed))
    return std::nullopt;
  return order;
}

std::optional<SliceParameters> Slice::parameters() const {
  auto starts = list(1, "starts");
  auto ends = list(2, "ends");
  auto axes = list(3, "axes");
  auto steps = list(4, "steps");
  if (!starts || !ends || !axes || !steps) return std::nullopt;
  const size_t count = starts->size();
  if (axes->empty()) axes = all_axes(count);
  if (steps->empty()) steps->assign(count, 1);
  if (ends->size() != count || axes->size() != count || steps->size() != count) return std::nullopt;
  if (std::find(steps->begin(), steps->end(), 0) != steps->end()) return std::nullopt;
  return SliceParameters{std::move(*starts), std::move(*ends), std::move(*axes), std::move(*steps)};
}

std::optional<Ints> Pad::amounts(int rank) const {
  const std::optional<Ints> written = list(1, "pads");
  std::optional<Ints> axes = node_.input(3) ? constant_ints(node_.input(3)) : all_axes(rank);
  if (axes) axes = normalize_axes(std::move(*axes), rank);
  if (!written || !axes || written->size() != 2 * axes->size()) return std::nullopt;
  Ints pads(2 * static_cast<size_t>(rank));
  for (size_t i = 0; i < axes->size(); ++i) {
    pads[(*axes)[i]] = (*written)[i];
    pads[(*axes)[i] + rank] = (*written)[i + axes->size()];
  }
  return pads;
}

std::optional<double> Pad::fill() const {
  if (node_.has_attribute_references() || mode() != "constant") return std::nullopt;
  if (node_.input(2)) return constant_scalar(node_.input(2));
  return attribute("value").real();
}

std::optional<ClipBounds> Clip::bounds() const {
  if (node_.has_attribute_references()) return std::nullopt;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto low = node_.input(1) ? constant_scalar(node_.input(1)) : node_.float_attribute("min", -kInfinity);
  const auto high = node_.input(2) ? constant_scalar(node_.input(2)) : node_.float_attribute("max", kInfinity);
  if (!low || !high) return std::nullopt;
  return ClipBounds{*low, *high};
}

}  // namespace op
}  // namespace onnxc::core
