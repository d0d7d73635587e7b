// Shape rules for operators that resample images.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Expr scaled_size(ShapeContext& cx, Expr size, double scale) {
  if (scale <= 0) cx.fail(cat(cx.node().op_type(), " needs positive scales, not ", scale));
  if (size.is_constant() && static_cast<double>(size.offset()) * scale >= 0x1p63)
    cx.fail(cat(cx.node().op_type(), " would give a size beyond 64 bits, with the scale ", scale));
  if (!(scale <= (size.is_constant() ? 1e18 : 1e9))) return cx.unknown();
  if (size.is_constant()) {
    // Some runtimes multiply in single precision and some in double. The reference runtime uses single.
    const float rough = std::floor(static_cast<float>(size.offset()) * static_cast<float>(scale));
    const double exact = std::floor(static_cast<double>(size.offset()) * scale);
    return scale == 1 ? size : rough == exact && exact < 1e18 ? Expr(static_cast<int64_t>(exact)) : cx.unknown();
  }
  const double sixty_fourths = scale * 64;
  if (sixty_fourths != std::floor(sixty_fourths)) return cx.unknown();
  return floor_div(size * static_cast<int64_t>(sixty_fourths), 64);
}

// Under an aspect-ratio policy, one scale serves all axes, and the sizes only bound it.
Exprs fitted_sizes(ShapeContext& cx, const Shape& dims, const Exprs& sizes, bool not_larger) {
  const std::optional<Ints> from = constants_of(dims), to = constants_of(sizes);
  if (!from || !to || std::count(from->begin(), from->end(), 0) > 0) return cx.unknown_shape(dims.size());
  float scale = not_larger ? INFINITY : 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    const float ratio = static_cast<float>((*to)[i]) / static_cast<float>((*from)[i]);
    scale = not_larger ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  Exprs fitted;
  for (const int64_t size : *from) {
    const float rounded = std::round(scale * static_cast<float>(size));
    fitted.push_back(std::abs(rounded) < 1e18F ? Expr(static_cast<int64_t>(rounded)) : cx.unknown());
  }
  return fitted;
}

std::optional<std::vector<double>> scales_of(const ShapeContext& cx) {
  if (const Attribute* scales = cx.attribute("scales")) {
    return std::vector<double>(scales->reals().begin(), scales->reals().end());
  }
  return cx.reals(cx.op() == Op::Upsample || cx.opset() < 11 ? 1 : 2);
}

// The new sizes of `dims`, which are the axes that the node resizes.
Exprs resized_dims(ShapeContext& cx, const Shape& dims) {
  const std::optional<Exprs> sizes = cx.has(3) ? cx.list(3) : Exprs();
  if (sizes && !sizes->empty()) {
    cx.require_equal(std::ssize(*sizes), std::ssize(dims), "as many sizes as axes");
    const std::string_view policy = cx.string_attribute("keep_aspect_ratio_policy");
    return policy == "stretch" ? *sizes : fitted_sizes(cx, dims, *sizes, policy == "not_larger");
  }
  const std::optional<std::vector<double>> scales = scales_of(cx);
  if (!sizes || !scales || scales->empty()) return cx.unknown_shape(dims.size());
  cx.require_equal(std::ssize(*scales), std::ssize(dims), "as many scales as axes");
  Exprs result = dims;
  for (size_t i = 0; i < dims.size(); ++i) result[i] = scaled_size(cx, dims[i], (*scales)[i]);
  return result;
}

void resize(ShapeContext& cx) {
  Ints axes = cx.ints_attribute("axes");
  std::optional<Shape> result = cx.in(0).shape;
  if (const std::optional<Exprs> sizes = !result && axes.empty() ? cx.list(3) : std::nullopt;
      sizes && !sizes->empty()) {
    result = cx.unknown_shape(sizes->size());
  }
  if (!result) return;
  if (axes.empty()) {
    axes.resize(result->size());
    std::iota(axes.begin(), axes.end(), 0);
  }
  axes = cx.axes(axes, result->size());
  Shape dims;
  for (const int64_t axis : axes) dims.push_back((*result)[axis]);
  dims = resized_dims(cx, dims);
  for (size_t i = 0; i < axes.size(); ++i) (*result)[axes[i]] = dims[i];
  cx.set_shape(std::move(*result));
}

void grid_sample(ShapeContext& cx) {
  const Shape* known = cx.shape(0) ? cx.shape_of_min_rank(0, 3) : cx.shape_of_min_rank(1, 3);
  if (!known) return;
  const int rank = rank_of(*known);
  const Shape x = cx.shape_of_rank(0, rank), grid = cx.shape_of_rank(1, rank);
  cx.set_shape(joined_dims({cx.require_equal(x[0], grid[0], "its batch sizes to be equal"), x[1]},
                           dims_between(grid, 1, rank - 1)));
}

void affine_grid(ShapeContext& cx) {
  const std::optional<Exprs> size = cx.list(1);
  if (!size || size->size() < 3) return;
  Shape result = *size;
  result.erase(result.begin() + 1);
  result.emplace_back(std::ssize(*size) - 2);
  cx.set_shape(std::move(result));
}

void roi_align(ShapeContext& cx) {
  const Expr regions = more_useful(cx.shape_of_rank(1, 2)[0], cx.shape_of_rank(2, 1)[0]);
  cx.set_shape(
      {regions, cx.shape_of_rank(0, 4)[1], cx.int_attribute("output_height"), cx.int_attribute("output_width")});
}

void max_roi_pool(ShapeContext& cx) {
  const Ints pooled = cx.ints_attribute("pooled_shape");
  cx.set_shape(
      joined_dims({cx.shape_of_rank(1, 2)[0], cx.shape_of_rank(0, 4)[1]}, Shape(pooled.begin(), pooled.end())));
}

void image_decoder(ShapeContext& cx) {
  cx.set_shape({cx.unknown(), cx.unknown(), cx.string_attribute("pixel_format") == "Grayscale" ? 1 : 3});
}

}  // namespace

void add_image_shapes(ShapeRules& rules) {
  rules.add({Op::Resize, Op::Upsample}, resize);
  rules.add(Op::GridSample, grid_sample);
  rules.add(Op::AffineGrid, affine_grid);
  rules.add(Op::RoiAlign, roi_align);
  rules.add(Op::MaxRoiPool, max_roi_pool);
  rules.add(Op::ImageDecoder, image_decoder);
}

}  // namespace onnxc::core
