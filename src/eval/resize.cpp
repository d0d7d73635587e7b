// Resize and Upsample, one axis at a time. Coordinates are computed in float, as in the reference runtime, since a
// different rounding would pick a different neighbour.
#include <algorithm>
#include <cmath>

#include "eval/cells.h"
#include "eval/numbers.h"
#include "eval/strides.h"

namespace onnxc::core::eval {
namespace {

struct ResizedAxis {
  int axis;
  int64_t from, to;  // Lengths.
  float scale = 1;
  float region_start = 0, region_end = 1;
};

Doubles given_scales(const Call& call) {
  if (const Attribute* scales = call.node.attribute("scales")) return {scales->reals().begin(), scales->reals().end()};
  const int input = op::Resize(call.node).scales_index();
  return call.has_input(input) ? call.real_input(input).to_doubles() : Doubles{};
}

void apply_scales(const Doubles& scales, std::vector<ResizedAxis>& axes) {
  require(scales.size() == axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].scale = static_cast<float>(scales[i]);
    const float length = axes[i].scale * static_cast<float>(axes[i].from);
    require(scales[i] > 0 && length < 0x1p24F);
    axes[i].to = static_cast<int64_t>(length);
  }
}

void apply_sizes(const Call& call, std::vector<ResizedAxis>& axes) {
  const Ints sizes = call.int_list(3);
  require(sizes.size() == axes.size() && !sizes.empty());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(sizes[i] < 1 << 24);
    axes[i].to = sizes[i];
    axes[i].scale = static_cast<float>(sizes[i]) / static_cast<float>(axes[i].from);
  }
  const std::string_view policy = op::Resize(call.node).aspect_ratio_policy();
  if (policy == "stretch") return;
  require(policy == "not_larger" || policy == "not_smaller");
  float scale = axes[0].scale;
  for (const ResizedAxis& axis : axes)
    scale = policy == "not_larger" ? std::min(scale, axis.scale) : std::max(scale, axis.scale);
  for (ResizedAxis& axis : axes) {
    axis.scale = scale;
    axis.to = std::llround(scale * static_cast<float>(axis.from));
  }
}

std::vector<ResizedAxis> resized_axes(const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<ResizedAxis> axes;
  for (const int64_t axis : checked_axes(call.node.ints_attribute("axes"), x.rank()))
    axes.push_back({static_cast<int>(axis), x.dims()[axis], 0});
  for (int axis = 0; axis < x.rank() && !call.node.attribute("axes"); ++axis) axes.push_back({axis, x.dims()[axis], 0});
  if (const Doubles scales = given_scales(call); !scales.empty()) {
    require(!call.has_input(3) || call.input(3).size() == 0);
    apply_scales(scales, axes);
  } else {
    apply_sizes(call, axes);
  }
  if (op::Resize(call.node).coordinate_mode() != "tf_crop_and_resize") return axes;
  const Doubles region = call.real_input(1).to_doubles();
  require(region.size() == 2 * axes.size() && given_scales(call).empty());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].region_start = static_cast<float>(region[i]);
    axes[i].region_end = static_cast<float>(region[axes.size() + i]);
  }
  return axes;
}

float source_coordinate(std::string_view mode, const ResizedAxis& axis, int64_t position) {
  const auto x = static_cast<float>(position), from = static_cast<float>(axis.from), to = static_cast<float>(axis.to);
  const float centered = (x + 0.5F) / axis.scale;
  if (mode == "half_pixel") return centered - 0.5F;
  if (mode == "asymmetric") return x / axis.scale;
  if (mode == "pytorch_half_pixel") return axis.to > 1 ? centered - 0.5F : 0;
  if (mode == "tf_half_pixel_for_nn") return centered;
  if (mode == "half_pixel_symmetric") return from / 2 * (1 - to / (axis.scale * from)) + centered - 0.5F;
  if (mode == "align_corners") {
    // Where a scale gives a fractional length, the standard divides by that and the reference runtime by its whole
    // part.
    require(std::fabs(axis.scale * from - to) < 1e-3F);
    return axis.to > 1 ? x * (from - 1) / (to - 1) : 0;
  }
  require(mode == "tf_crop_and_resize");
  if (axis.to == 1) return 0.5F * (axis.region_start + axis.region_end) * (from - 1);
  return axis.region_start * (from - 1) + x * (axis.region_end - axis.region_start) * (from - 1) / (to - 1);
}

// The source coordinate of each position; NaN where it takes the extrapolation value.
std::vector<float> source_coordinates(const Call& call, const ResizedAxis& axis) {
  const std::string_view mode = op::Resize(call.node).coordinate_mode();
  std::vector<float> coordinates(axis.to);
  for (int64_t i = 0; i < axis.to; ++i) {
    const float x = source_coordinate(mode, axis, i);
    require(std::isfinite(x));
    const bool outside = mode == "tf_crop_and_resize" && (x < 0 || x > static_cast<float>(axis.from - 1));
    coordinates[i] = outside ? NAN : x;
  }
  return coordinates;
}

float round_coordinate(std::string_view mode, float x) {
  if (mode == "floor") return std::floor(x);
  if (mode == "ceil") return std::ceil(x);
  require(mode == "round_prefer_floor" || mode == "round_prefer_ceil");
  const float below = std::floor(x);
  return x - below < 0.5F || (x - below == 0.5F && mode == "round_prefer_floor") ? below : below + 1;
}

Ints nearest_positions(const Call& call, const ResizedAxis& axis) {
  const std::string_view mode = call.opset >= 11 ? string_attribute(call.node, "nearest_mode")
                                : axis.scale < 1 ? "ceil"
                                                 : "floor";
  Ints positions;
  for (const float x : source_coordinates(call, axis)) {
    positions.push_back(std::isnan(x) ? -1
                                      : std::clamp<int64_t>(std::llround(round_coordinate(mode, x)), 0, axis.from - 1));
  }
  return positions;
}

struct Filter {
  bool cubic;
  double coefficient;
  double compression;  // Below 1 when antialiasing widens the filter.
  bool excludes_outside;

  double weight(double distance) const {
    const double d = std::fabs(distance) * compression, a = coefficient;
    if (!cubic) return std::max(1 - d, 0.0);
    if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
  }
};

struct Tap {
  int64_t position;
  double weight;
};

std::vector<Tap> taps_around(double x, const Filter& filter, int64_t length) {
  const double radius = (filter.cubic ? 2 : 1) / filter.compression;
  std::vector<Tap> taps;
  double total = 0;
  for (int64_t i = std::llround(std::ceil(x - radius)); static_cast<double>(i) < x + radius; ++i) {
    if (filter.excludes_outside && (i < 0 || i >= length)) continue;
    taps.push_back({std::clamp<int64_t>(i, 0, length - 1), filter.weight(static_cast<double>(i) - x)});
    total += taps.back().weight;
  }
  require(total != 0);
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

Tensor interpolate(const Call& call, const Tensor& x, const ResizedAxis& axis, bool cubic) {
  const Filter filter{cubic, float_attribute(call.node, "cubic_coeff_a"),
                      call.flag("antialias") ? std::min(axis.scale, 1.0F) : 1, call.flag("exclude_outside")};
  const Lanes lanes(x.dims(), axis.axis);
  const Doubles source = x.to_doubles();
  for (const double value : source) require(std::isfinite(value));  // Runtimes differ on a weight of 0 times infinity.
  const std::vector<float> coordinates = source_coordinates(call, axis);
  Doubles result(lanes.count() * axis.to);
  for (int64_t i = 0; i < axis.to; ++i) {
    if (std::isnan(coordinates[i])) continue;
    for (const Tap& tap : taps_around(coordinates[i], filter, axis.from)) {
      for (int64_t outer = 0; outer < lanes.outer; ++outer) {
        const double* from = source.data() + (outer * axis.from + tap.position) * lanes.inner;
        double* to = result.data() + (outer * axis.to + i) * lanes.inner;
        for (int64_t inner = 0; inner < lanes.inner; ++inner) to[inner] += tap.weight * from[inner];
      }
    }
  }
  Ints dims = x.dims();
  dims[axis.axis] = axis.to;
  return tensor_of(ElemType::float64, dims, result);
}

// Puts the extrapolation value where a cropped region leaves the input.
Tensor extrapolate(const Call& call, Tensor x, const std::vector<ResizedAxis>& axes) {
  const Tensor fill = Tensor::scalar(x.type(), float_attribute(call.node, "extrapolation_value"));
  for (const ResizedAxis& axis : axes) {
    Ints positions;
    for (const float coordinate : source_coordinates(call, axis))
      positions.push_back(std::isnan(coordinate) ? -1 : static_cast<int64_t>(positions.size()));
    x = take(x, axis.axis, positions, fill);
  }
  return x;
}

Tensors resize_kernel(Call& call) {
  const Tensor& input = call.input(0);
  const std::string_view mode = string_attribute(call.node, "mode");
  require(input.size() > 0 && (mode == "nearest" || (is_float(input.type()) && (mode == "linear" || mode == "cubic"))));
  std::vector<ResizedAxis> axes = resized_axes(call);
  std::erase_if(axes, [](const ResizedAxis& a) { return a.scale == 1 && a.region_start == 0 && a.region_end == 1; });
  Ints dims = input.dims();
  for (const ResizedAxis& axis : axes) {
    require(axis.to > 0 && axis.to != axis.from);  // The reference runtime may copy an axis that keeps its length.
    dims[axis.axis] = axis.to;
  }
  call.reserve(input.type(), dims);
  // Axes that shrink go first, so that no step is larger than both the operand and the result.
  std::stable_partition(axes.begin(), axes.end(), [](const ResizedAxis& axis) { return axis.to < axis.from; });
  Tensor x = input;
  for (const ResizedAxis& axis : axes) {
    x = mode == "nearest" ? take(x, axis.axis, nearest_positions(call, axis), zeros(x.type(), {}))
                          : interpolate(call, x, axis, mode == "cubic");
  }
  if (op::Resize(call.node).coordinate_mode() == "tf_crop_and_resize") x = extrapolate(call, x, axes);
  return {convert(x, input.type())};
}

}  // namespace

KernelTable resize_kernels() {
  return {{Op::Resize, resize_kernel, Exact::except_floats}, {Op::Upsample, resize_kernel, Exact::except_floats}};
}

}  // namespace onnxc::core::eval
