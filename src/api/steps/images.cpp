// The steps from a decoded image to a model's input. Sizes are computed in integers, so every runtime gets the same.
#include <algorithm>
#include <cmath>

#include "api/steps/common.h"
#include "support/text.h"

namespace onnxc::builder {
namespace {

// The first opset in which Resize and Pad take sizes that are computed at run time.
constexpr int kImageOpset = 11;

StepNeeds image_needs(std::string_view name, int opset = 7) {
  return {name, {"batch", "channels", "height", "width"}, opset};
}

// Of positive integers.
Value rounded_quotient(const Value& dividend, const Value& divisor, Rounding rounding) {
  if (rounding == Rounding::down) return dividend / divisor;
  return rounding == Rounding::up ? (dividend + divisor - 1) / divisor : (dividend * 2 + divisor) / (divisor * 2);
}

void require_known(const Resampling& resampling) {
  const std::string& name = resampling.interpolation;
  if (name != "linear" && name != "nearest" && name != "cubic")
    throw UsageError(core::cat("the interpolation is 'linear', 'nearest' or 'cubic', not ", core::quote(name)));
  if (name == "nearest" && resampling.antialias) throw UsageError("the nearest pixel cannot be antialiased");
}

// The attributes give the results of cv2.resize, or with antialiasing Pillow's.
Value resampled(const Value& image, const Arg& height, const Arg& width, const Resampling& resampling) {
  const Builder builder = image.builder();
  const Arg unused = builder.opset() < 13 ? Arg(Tensor::from_reals(DType::float32, {0}, {})) : Arg();
  const Args sizes{size_at_run_time(image, 0), size_at_run_time(image, 1), height, width};
  Args arguments{image, unused, unused, sizes, "mode"_a = resampling.interpolation};
  if (resampling.interpolation == "nearest")
    arguments.insert(arguments.end(), {"coordinate_transformation_mode"_a = "asymmetric", "nearest_mode"_a = "floor"});
  if (resampling.antialias) {
    require_opset("antialiasing", image, 18);
    arguments.insert(arguments.end(), {"antialias"_a = 1, "exclude_outside"_a = 1, "cubic_coeff_a"_a = -0.5});
  }
  return builder.call(op::Resize, arguments).front();
}

// The factor by which an image keeps its aspect ratio, as a fraction.
std::pair<Value, Value> scale_for(const ImageSize& size, const Value& height, const Value& width) {
  const int64_t target = std::max({size.height, size.width, size.shorter_side, size.longer_side});
  const Builder builder = height.builder();
  if (target == 0) return {builder.constant(1), builder.constant(1)};
  const Value side = size.height > 0         ? height
                     : size.width > 0        ? width
                     : size.shorter_side > 0 ? at_most(height, width)
                                             : at_least(height, width);
  return {size.enlarge ? builder.constant(target) : at_most(side, target), side};
}

// States the size, so that the model behind it can be optimized for it, and a run fails if the image falls short.
Value with_stated_size(const Value& image, int64_t height, int64_t width) {
  return op::Reshape(image, std::vector<int64_t>{0, 0, height, width});
}

Value per_channel(const Value& image, const std::vector<double>& numbers) {
  const std::optional<int64_t> channels = fixed_size(image, 1);
  if (numbers.size() != 1 && channels && *channels != std::ssize(numbers))
    throw Error(core::cat("normalize has ", numbers.size(), " numbers for ", core::counted(*channels, "channel")));
  return image.builder().constant(Tensor::from_reals(image.type().dtype(), {1, std::ssize(numbers), 1, 1}, numbers));
}

}  // namespace

Placement place_in(const Letterbox& box, const Value& height, const Value& width) {
  const Value is_wide = height * box.width < width * box.height;
  const Value scale = op::Where(is_wide, box.width, box.height), side = op::Where(is_wide, width, height);
  const Value new_height = at_least(rounded_quotient(height * scale, side, Rounding::nearest), 1);
  const Value new_width = at_least(rounded_quotient(width * scale, side, Rounding::nearest), 1);
  const Value zero = height.builder().constant(0);
  return {new_height, new_width, box.centered ? (box.height - new_height) / 2 : zero,
          box.centered ? (box.width - new_width) / 2 : zero};
}

namespace step {

Step image_input(const std::string& name, int64_t channels, bool batched) {
  require_positive("the number of channels", channels);
  std::vector<Dim> shape{{std::nullopt, name + "_height"}, {std::nullopt, name + "_width"}, {channels, ""}};
  if (batched) shape.insert(shape.begin(), {std::nullopt, "batch"});
  return input(name, Type(DType::uint8, shape)) | Step([batched](const Flow& flow) {
           Values values = flow.values();
           Value& image = values.back();
           if (!batched) image = op::Unsqueeze(image, "axes"_a = {0});
           image = to_type(op::Transpose(image, "perm"_a = {0, 3, 1, 2}), DType::float32);
           return flow.with_values(std::move(values));
         });
}

Step resize_image(const ImageSize& size, const Resampling& resampling) {
  require_known(resampling);
  require_positive("multiple_of", size.multiple_of);
  for (const int64_t side : {size.height, size.width, size.shorter_side, size.longer_side}) {
    if (side != 0) require_positive("a side", side);
  }
  const int ways =
      (size.height + size.width > 0 ? 1 : 0) + (size.shorter_side > 0 ? 1 : 0) + (size.longer_side > 0 ? 1 : 0);
  if (ways > 1 || (ways == 0 && size.multiple_of == 1))
    throw UsageError(
        "resize_image needs one of: height or width or both, shorter_side, longer_side, or only multiple_of");
  return ready_step(image_needs("resize_image", kImageOpset), [size, resampling](const Value& image) {
    const Value height = size_at_run_time(image, 2), width = size_at_run_time(image, 3);
    const bool stretches = size.height > 0 && size.width > 0;
    if (stretches && size.enlarge && size.multiple_of == 1)
      return resampled(image, size.height, size.width, resampling);
    const auto scaled = [&](const Value& side, const ImageSize& asked) {
      const auto [numerator, denominator] = scale_for(asked, height, width);
      return at_least(rounded_quotient(side * numerator, denominator * size.multiple_of, size.rounding), 1) *
             size.multiple_of;
    };
    const Value new_height =
        scaled(height, stretches ? ImageSize{.height = size.height, .enlarge = size.enlarge} : size);
    const Value new_width = scaled(width, stretches ? ImageSize{.width = size.width, .enlarge = size.enlarge} : size);
    // A side that is known is written as a number, so that shape inference knows it too.
    const auto stated = [&](int64_t asked, const Value& computed) {
      return asked > 0 && size.enlarge && asked % size.multiple_of == 0 ? Arg(asked) : Arg(computed);
    };
    return resampled(image, stated(size.height, new_height), stated(size.width, new_width), resampling);
  });
}

Step letterbox(const Letterbox& box, double fill, const Resampling& resampling) {
  require_known(resampling);
  for (const int64_t side : {box.height, box.width}) require_positive("a side", side);
  return ready_step(image_needs("letterbox", kImageOpset), [box, fill, resampling](const Value& image) {
    const Placement place = place_in(box, size_at_run_time(image, 2), size_at_run_time(image, 3));
    const Value bottom = box.height - place.height - place.top, right = box.width - place.width - place.left;
    const Value fitted = resampled(image, place.height, place.width, resampling);
    return with_stated_size(op::Pad(fitted, Args{0, 0, place.top, place.left, 0, 0, bottom, right}, fill), box.height,
                            box.width);
  });
}

Step center_crop(int64_t height, int64_t width) {
  for (const int64_t side : {height, width}) require_positive("a side", side);
  return ready_step(image_needs("center_crop", kImageOpset), [height, width](const Value& image) {
    const Value top = at_least((size_at_run_time(image, 2) - height) / 2, 0);
    const Value left = at_least((size_at_run_time(image, 3) - width) / 2, 0);
    return with_stated_size(op::Slice(image, Args{top, left}, Args{top + height, left + width}, {2, 3}), height, width);
  });
}

Step pad_to_multiple(int64_t multiple, double fill) {
  require_positive("the multiple", multiple);
  return ready_step(image_needs("pad_to_multiple", kImageOpset), [multiple, fill](const Value& image) {
    const auto missing = [&](int axis) {
      const Value side = size_at_run_time(image, axis);
      return (side + (multiple - 1)) / multiple * multiple - side;
    };
    return op::Pad(image, Args{0, 0, 0, 0, 0, 0, missing(2), missing(3)}, fill);
  });
}

Step swap_channels() {
  return ready_step(image_needs("swap_channels"), [](const Value& image) {
    const int64_t channels = fixed_size(image, 1).value_or(0);
    if (channels != 3 && channels != 4)
      throw Error(core::cat("swap_channels needs 3 or 4 channels, but the image is ", image.type().to_string()));
    std::vector<int64_t> order{2, 1, 0, 3};
    order.resize(channels);
    return op::Gather(image, order, "axis"_a = 1);
  });
}

// As a factor and then a small shift, which is the form that `opt` can fold into the model's first layer.
Step normalize(const std::vector<double>& mean, const std::vector<double>& deviation, double scale) {
  const size_t count = std::max(mean.size(), deviation.size());
  for (const size_t given : {mean.size(), deviation.size()}) {
    if (given == 0 || (given != 1 && given != count))
      throw UsageError(
          core::cat("normalize cannot pair ", mean.size(), " means with ", deviation.size(), " deviations"));
  }
  std::vector<double> factors(count), shifts(count);
  for (size_t i = 0; i < count; ++i) {
    factors[i] = scale / deviation[i % deviation.size()];
    shifts[i] = -mean[i % mean.size()] / deviation[i % deviation.size()];
    if (!std::isnormal(factors[i]) || !std::isfinite(shifts[i]))
      throw UsageError("normalize needs a finite mean, and a deviation and a scale that are not 0");
  }
  const bool is_centered = std::count(shifts.begin(), shifts.end(), 0.0) == std::ssize(shifts);
  return ready_step(image_needs("normalize"), [=](const Value& image) {
    const Value scaled = image * per_channel(image, factors);
    return is_centered ? scaled : scaled + per_channel(image, shifts);
  });
}

Step channels_last() {
  return ready_step(image_needs("channels_last"), [](const Value& image) {
    return op::Transpose(image, "perm"_a = {0, 2, 3, 1});
  });
}

}  // namespace step
}  // namespace onnxc::builder
