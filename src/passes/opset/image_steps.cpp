// Steps of the operators that pool and resample.
#include <algorithm>
#include <cmath>

#include "passes/expand/resize.h"
#include "passes/opset/steps.h"
#include "rewrite/repairs.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

struct PoolAxis {
  int64_t extent, stride, pad_begin, pad_end;  // `extent` is the kernel's, with its dilation.
  std::optional<int64_t> size;
};

std::vector<PoolAxis> pool_axes(const Lowering& cx) {
  const Ints kernel = cx.integers("kernel_shape");
  const size_t count = kernel.size();
  Ints strides = cx.integers("strides"), dilations = cx.integers("dilations"), pads = cx.integers("pads");
  strides.resize(count, 1);
  dilations.resize(count, 1);
  pads.resize(2 * count, 0);
  std::vector<PoolAxis> axes;
  for (size_t i = 0; i < count; ++i) {
    if (strides[i] < 1) refuse("a stride is not positive");
    axes.push_back({(kernel[i] - 1) * dilations[i] + 1, strides[i], pads[i], pads[count + i],
                    cx.fixed_dim(cx.input(0), static_cast<int64_t>(i) + 2)});
  }
  return axes;
}

// From opset 22, ceil_mode adds no window that would start in the padding.
void avoid_windows_in_padding(Lowering& cx) {
  if (cx.integer("ceil_mode") == 0) return;
  if (ceil_mode_changes_nothing(cx.subject())) return cx.subject().remove_attribute("ceil_mode");
  bool may_drop_window = false, floor_is_same = true;
  for (const PoolAxis& axis : pool_axes(cx)) {
    if (!axis.size) {
      may_drop_window |= axis.stride + axis.pad_end > axis.extent;
      floor_is_same = false;
      continue;
    }
    const int64_t span = *axis.size + axis.pad_begin + axis.pad_end - axis.extent;
    const bool drops = (span + axis.stride - 1) / axis.stride * axis.stride >= *axis.size + axis.pad_begin;
    may_drop_window |= drops;
    floor_is_same &= drops == (span % axis.stride != 0);
  }
  if (!may_drop_window) return;
  if (!floor_is_same || cx.text("auto_pad").starts_with("SAME"))
    refuse("with ceil_mode a window may start in the padding there");
  cx.subject().remove_attribute("ceil_mode");
}

// With a stride beyond the kernel, padding to the same size may be negative. A runtime's older kernel fails on that.
void forbid_negative_padding(Lowering& cx) {
  if (!cx.text("auto_pad").starts_with("SAME")) return;
  for (const PoolAxis& axis : pool_axes(cx)) {
    const int64_t last_stretch = axis.size ? (*axis.size - 1) % axis.stride + 1 : axis.stride;
    if (last_stretch > axis.extent) refuse("padding to the same size may not be negative there");
  }
}

// Rounding up is rounding down with stride - 1 more padding, which a maximum ignores.
void pad_instead_of_ceil_mode(Lowering& cx) {
  if (cx.integer("ceil_mode") == 0 || cx.text("auto_pad") != "NOTSET") return;
  const std::vector<PoolAxis> axes = pool_axes(cx);
  Ints pads(2 * axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[i] = axes[i].pad_begin;
    pads[axes.size() + i] = std::min(axes[i].pad_end + axes[i].stride, axes[i].extent) - 1;
  }
  cx.subject().set_attribute({"pads", std::move(pads)});
  cx.subject().remove_attribute("ceil_mode");
}

void drop_bi_prefix(Lowering& cx) {
  const std::string mode = cx.text("mode");
  if (mode.starts_with("bi") && cx.subject().attribute("mode")) cx.subject().set_attribute({"mode", mode.substr(2)});
}

void add_bi_prefix(Lowering& cx) {
  if (cx.rank_of(cx.input(0)) != 4) refuse("it only samples images there");
  const std::string mode = cx.text("mode");
  if (mode == "linear" || mode == "cubic") cx.subject().set_attribute({"mode", "bi" + mode});
}

constexpr char kCoordinates[] = "coordinate_transformation_mode";

void state_roi_coordinates(Lowering& cx) {
  cx.subject().set_attribute({kCoordinates, std::string("output_half_pixel")});
}

void drop_roi_coordinates(Lowering& cx) {
  forbid(cx, kCoordinates, "half_pixel");
  cx.subject().remove_attribute(kCoordinates);
}

Value* no_floats(Lowering& cx) { return cx.constant(Tensor::from_doubles(ElemType::float32, {0}, {})); }

void scales_to_input(Lowering& cx) {
  const Attribute* given = cx.attribute("scales");
  if (!given) refuse("it has no scales");
  const std::vector<double> scales(given->reals().begin(), given->reals().end());
  cx.subject().set_input(1, cx.constant(Tensor::from_doubles(ElemType::float32, {std::ssize(scales)}, scales)));
  cx.subject().remove_attribute("scales");
}

void scales_to_attribute(Lowering& cx) {
  const std::vector<double> scales = cx.constant_input(1).to_doubles();
  cx.subject().set_attribute({"scales", std::vector<float>(scales.begin(), scales.end())});
  keep_inputs(cx, 1);
}

// In opset 10, "nearest" rounds down on an axis that grows and up on one that shrinks. Where both may happen, one
// Resize shrinks and another grows.
void state_resize_coordinates(Lowering& cx) {
  Node& node = cx.subject();
  if (cx.text("mode") == "nearest") {
    const Tensor known = cx.known(cx.input(1));
    const std::vector<double> scales = known ? known.to_doubles() : std::vector<double>();
    const bool may_shrink = !known || std::ranges::any_of(scales, [](double scale) { return scale < 1; });
    const bool may_grow = !known || std::ranges::any_of(scales, [](double scale) { return scale > 1; });
    if (may_shrink && may_grow) {
      Value* one = cx.scalar(ElemType::float32, 1);
      Value* shrunk = cx.emit(Op::Resize, {cx.input(0), nullptr, cx.emit(Op::Min, {cx.input(1), one})},
                              {{kCoordinates, std::string("asymmetric")}, {"nearest_mode", std::string("ceil")}});
      node.set_inputs({shrunk, cx.emit(Op::Max, {cx.input(1), one})});
    }
    node.set_attribute({"nearest_mode", std::string(may_shrink && !may_grow ? "ceil" : "floor")});
  }
  node.set_attribute({kCoordinates, std::string("asymmetric")});
  node.set_inputs({cx.input(0), no_floats(cx), cx.input(1)});
}

void drop_resize_coordinates(Lowering& cx) {
  cx.subject().set_inputs({cx.input(0), resize_scales_in_opset_10(cx)});
  for (const char* name : {kCoordinates, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value"})
    cx.subject().remove_attribute(name);
}

void omit_unused_resize_inputs(Lowering& cx) {
  // floor(x + 0.5) is the nearest integer to x, with ties going up.
  if (cx.text(kCoordinates) == "tf_half_pixel_for_nn" && cx.text("mode") == "nearest" &&
      cx.text("nearest_mode") == "floor") {
    cx.subject().set_attribute({kCoordinates, std::string("half_pixel")});
    cx.subject().set_attribute({"nearest_mode", std::string("round_prefer_ceil")});
  }
  forbid(cx, kCoordinates, "tf_half_pixel_for_nn");
  if (cx.text(kCoordinates) != "tf_crop_and_resize") cx.subject().set_input(1, nullptr);
  if (cx.input(3)) cx.subject().set_input(cx.fixed_dim(cx.input(3), 0) == 0 ? 3 : 2, nullptr);
}

void state_unused_resize_inputs(Lowering& cx) {
  for (const int position : {1, 2}) {
    if (!cx.input(position)) cx.subject().set_input(position, no_floats(cx));
  }
}

void resize_every_axis(Lowering& cx) {
  Node& node = cx.subject();
  if (cx.text("mode") == "nearest") node.remove_attribute("antialias");
  if (!cx.input(3)) node.remove_attribute("keep_aspect_ratio_policy");  // It only applies to sizes.
  const Ints axes = cx.integers("axes");
  node.remove_attribute("axes");
  if (axes.empty()) return;
  const int64_t rank = cx.rank_of(cx.input(0)), count = std::ssize(axes);
  // Each list is picked from what leaves every axis alone, followed by what was given.
  const auto spread = [&](int position, Value* neutral, int64_t rows) {
    const std::optional<Shape>& shape = cx.fact(cx.input(position)).shape;
    if (!cx.input(position) || (shape && std::ranges::count(*shape, 0) > 0)) return;
    Ints picks(rows * rank);
    for (int64_t i = 0; i < rows * rank; ++i) picks[i] = i;
    for (int64_t i = 0; i < rows * count; ++i)
      picks[i / count * rank + cx.front_axis(axes[i % count], cx.input(0))] = rows * rank + i;
    // A runtime takes the numbers in any shape.
    Value* given = !shape || shape->size() == 1 ? cx.input(position) : cx.reshape(cx.input(position), {-1});
    Value* both = cx.concat({cx.as_type_of(neutral, cx.input(position)), given}, 0);
    node.set_input(position, cx.gather(both, cx.ints(picks), 0));
  };
  Ints whole(rank, 0);
  whole.resize(2 * rank, 1);
  spread(1, cx.ints(whole), 2);
  spread(2, cx.ints(Ints(rank, 1)), 1);
  spread(3, cx.sizes(cx.input(0)), 1);
}

void forbid_symmetric(Lowering& cx) { forbid(cx, kCoordinates, "half_pixel_symmetric"); }

constexpr Step kImageSteps[] = {
    {Op::AveragePool, 19, nullptr, forbid_negative_padding},
    {Op::AveragePool, 22, nullptr, avoid_windows_in_padding},
    {Op::GridSample, 20, drop_bi_prefix, add_bi_prefix},
    {Op::LpPool, 22, nullptr, avoid_windows_in_padding},
    {Op::MaxPool, 10, nullptr, pad_instead_of_ceil_mode},
    {Op::MaxPool, 22, nullptr, avoid_windows_in_padding},
    {Op::Resize, 11, state_resize_coordinates, drop_resize_coordinates},
    {Op::Resize, 13, omit_unused_resize_inputs, state_unused_resize_inputs},
    {Op::Resize, 18, nullptr, resize_every_axis},
    {Op::Resize, 19, nullptr, forbid_symmetric},
    {Op::RoiAlign, 16, state_roi_coordinates, drop_roi_coordinates},
    {Op::Upsample, 9, scales_to_input, scales_to_attribute},
};

}  // namespace

std::span<const Step> image_steps() { return kImageSteps; }

}  // namespace onnxc::core
