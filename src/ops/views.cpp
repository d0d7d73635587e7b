// Parameters from attributes or from constant inputs, checked.
#include "ops/views.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace onnxc::core {
namespace {

Ints all_axes(size_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

// A list that is an input in newer opsets and an attribute in older ones.
std::optional<Ints> list_parameter(const Node& node, int input, std::string_view attribute) {
  if (node.has_attribute_references()) return std::nullopt;
  if (node.input(input)) return constant_ints(node.input(input));
  return node.ints_attribute(attribute);
}

}  // namespace

std::optional<Ints> constant_ints(const Value* value) {
  const Tensor tensor = value ? value->constant() : Tensor();
  if (!tensor || !(is_integer(tensor.type()) || tensor.type() == ElemType::boolean)) return std::nullopt;
  return tensor.to_ints();
}

std::optional<double> constant_scalar(const Value* value) {
  const Tensor tensor = value ? value->constant() : Tensor();
  if (!tensor || tensor.size() != 1 || bit_width(tensor.type()) == 0 || is_complex(tensor.type())) return std::nullopt;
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

std::optional<Ints> axes_of(const Node& node) { return list_parameter(node, 1, "axes"); }

std::optional<Ints> reduced_axes(const Node& node, int rank) {
  std::optional<Ints> axes = axes_of(node);
  if (!axes) return std::nullopt;
  if (axes->empty()) return node.int_attribute("noop_with_empty_axes", 0) != 0 ? Ints() : all_axes(rank);
  axes = normalize_axes(std::move(*axes), rank);
  if (axes) std::sort(axes->begin(), axes->end());
  return axes;
}

std::optional<Ints> permutation_of(const Node& node, std::optional<int> rank) {
  if (node.has_attribute_references()) return std::nullopt;
  const Attribute* written = node.attribute("perm");
  if (!written) {
    if (!rank) return std::nullopt;
    Ints reversed = all_axes(*rank);
    std::reverse(reversed.begin(), reversed.end());
    return reversed;
  }
  const Ints& permutation = written->integers();
  const int length = static_cast<int>(permutation.size());
  if (rank.value_or(length) != length || normalize_axes(permutation, length) != permutation) return std::nullopt;
  return permutation;
}

std::optional<SliceParameters> slice_of(const Node& node) {
  auto starts = list_parameter(node, 1, "starts");
  auto ends = list_parameter(node, 2, "ends");
  auto axes = list_parameter(node, 3, "axes");
  auto steps = list_parameter(node, 4, "steps");
  if (!starts || !ends || !axes || !steps) return std::nullopt;
  const size_t count = starts->size();
  if (axes->empty()) axes = all_axes(count);
  if (steps->empty()) steps->assign(count, 1);
  if (ends->size() != count || axes->size() != count || steps->size() != count) return std::nullopt;
  if (std::find(steps->begin(), steps->end(), 0) != steps->end()) return std::nullopt;
  return SliceParameters{std::move(*starts), std::move(*ends), std::move(*axes), std::move(*steps)};
}

std::optional<Ints> pads_of(const Node& node, int rank) {
  const std::optional<Ints> written = list_parameter(node, 1, "pads");
  std::optional<Ints> axes = node.input(3) ? constant_ints(node.input(3)) : all_axes(rank);
  if (axes) axes = normalize_axes(std::move(*axes), rank);
  if (!written || !axes || written->size() != 2 * axes->size()) return std::nullopt;
  Ints pads(2 * static_cast<size_t>(rank));
  for (size_t i = 0; i < axes->size(); ++i) {
    pads[(*axes)[i]] = (*written)[i];
    pads[(*axes)[i] + rank] = (*written)[i + axes->size()];
  }
  return pads;
}

std::optional<double> pad_value_of(const Node& node) {
  if (node.has_attribute_references() || node.string_attribute("mode", "constant") != "constant") return std::nullopt;
  if (node.input(2)) return constant_scalar(node.input(2));
  return node.float_attribute("value", 0);
}

std::optional<ClipBounds> clip_bounds_of(const Node& node) {
  if (node.has_attribute_references()) return std::nullopt;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto low = node.input(1) ? constant_scalar(node.input(1)) : node.float_attribute("min", -kInfinity);
  const auto high = node.input(2) ? constant_scalar(node.input(2)) : node.float_attribute("max", kInfinity);
  if (!low || !high) return std::nullopt;
  return ClipBounds{*low, *high};
}

}  // namespace onnxc::core
