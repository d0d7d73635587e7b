// Operators that make a tensor from a few numbers.
#include <numbers>

#include "passes/expand/expansions.h"

namespace onnxc::core {
namespace {

void constant_of_shape(Lowering& cx) {
  const Attribute* value = cx.attribute("value");
  if (value && (!value->tensor() || value->tensor().size() != 1)) refuse("its value is not one number");
  Value* element = cx.constant(value ? value->tensor().reshaped({}) : Tensor::scalar(ElemType::float32, 0));
  cx.replace({cx.emit(Op::Expand, {element, cx.input(0)})});
}

// The positions of the ones in a list of ones are 0, 1, 2...
void range(Lowering& cx) {
  const Values wide = {cx.widened(cx.input(0)), cx.widened(cx.input(1)), cx.widened(cx.input(2))};
  if (wide[0] != cx.input(0)) {
    if (cx.integer("stash_type", 1) != static_cast<int>(ElemType::float32)) refuse("its stash_type must be float");
    return cx.replace({cx.as_type_of(cx.emit(Op::Range, wide), cx.input(0))});
  }
  const auto real = [&](Value* x) { return cx.as_type(x, ElemType::float64); };
  Value* distance = real(cx.sub(cx.input(1), cx.input(0)));
  Value* steps = cx.div(distance, real(cx.input(2)));
  Value* whole = cx.cast(steps, ElemType::int64);
  Value* count = cx.add(whole, cx.cast(cx.less(real(whole), steps), ElemType::int64));
  count = cx.mul(count, cx.cast(cx.less(cx.int64(0), count), ElemType::int64));
  Value* ones = cx.filled({cx.reshape(count, {1})}, ElemType::boolean, 1);
  Value* index = cx.as_type_of(cx.squeeze(cx.emit(Op::NonZero, {ones}), {0}), cx.input(0));
  cx.replace({cx.add(cx.mul(index, cx.input(2)), cx.input(0))});
}

// a0 - a1 cos(t) + a2 cos(2t), with t going once around.
void cosine_window(Lowering& cx, double a0, double a1, double a2) {
  Value* size = cx.cast(cx.input(0), ElemType::float32);
  Value* period = cx.integer("periodic") != 0 ? size : cx.sub(size, cx.like(size, 1));
  Value* index = cx.emit(Op::Range, {cx.like(size, 0), size, cx.like(size, 1)});
  Value* angle = cx.mul(index, cx.div(cx.like(size, 2 * std::numbers::pi), period));
  Value* first = cx.mul(cx.emit(Op::Cos, {angle}), cx.like(size, a1));
  Value* window = cx.sub(cx.like(size, a0), first);
  if (a2 != 0) window = cx.add(window, cx.mul(cx.emit(Op::Cos, {cx.add(angle, angle)}), cx.like(size, a2)));
  cx.replace({cx.as_type(window, static_cast<ElemType>(cx.integer("output_datatype")))});
}

void hann_window(Lowering& cx) { cosine_window(cx, 0.5, 0.5, 0); }
void hamming_window(Lowering& cx) { cosine_window(cx, cx.real("alpha"), cx.real("beta"), 0); }
void blackman_window(Lowering& cx) { cosine_window(cx, 0.42, 0.5, 0.08); }

// Each column of theta multiplies one coordinate, the last axis first, and the sum broadcasts to the whole grid.
void affine_grid(Lowering& cx) {
  const int64_t axes = cx.fixed_dim(cx.input(1), 0).value_or(cx.fixed_dim(cx.input(0), 1).value_or(0) + 2) - 2;
  if (axes != 2 && axes != 3) refuse("its number of axes is not known");
  Value* theta = cx.widened(cx.input(0));
  const auto column = [&](int64_t i) {
    return cx.unsqueeze(cx.gather(theta, cx.int64(i), 2), axis_range(1, axes + 1));
  };
  Value* one = cx.like(theta, 1);
  Value* grid = column(axes);
  for (int64_t i = 0; i < axes; ++i) {
    Value* count = cx.gather(cx.input(1), cx.ints({axes + 1 - i}), 0);
    Value* twice = cx.as_type_of(cx.mul(cx.iota(count), cx.int64(2)), theta);
    Value* length = cx.as_type_of(count, theta);
    if (cx.integer("align_corners") != 0) {
      length = cx.emit(Op::Max, {cx.sub(length, one), one});
    } else {
      twice = cx.add(twice, one);
    }
    Value* coordinate = cx.unsqueeze(cx.sub(cx.div(twice, length), one), axis_range(1, i + 2));
    grid = cx.add(grid, cx.mul(column(i), coordinate));
  }
  cx.replace({cx.as_type_of(grid, cx.input(0))});
}

// As the standard's body has it, which is what runtimes run: 1 where the draw is above the input.
void bernoulli(Lowering& cx) {
  Attributes attributes = {{"dtype", static_cast<int>(cx.type_of(cx.input(0)))}};
  if (cx.attribute("seed")) attributes.emplace_back("seed", cx.real("seed"));
  Value* draw = cx.emit(Op::RandomUniformLike, {cx.input(0)}, std::move(attributes));
  const auto type = static_cast<ElemType>(cx.integer("dtype", static_cast<int>(cx.type_of(cx.input(0)))));
  cx.replace({cx.as_type(cx.emit(Op::Greater, {draw, cx.input(0)}), type)});
}

constexpr Expansion kGeneratorExpansions[] = {
    {Op::AffineGrid, affine_grid},
    {Op::Bernoulli, bernoulli},
    {Op::BlackmanWindow, blackman_window},
    {Op::ConstantOfShape, constant_of_shape, ExpansionKind::equivalent},
    {Op::HammingWindow, hamming_window, ExpansionKind::function, 29},
    {Op::HannWindow, hann_window},
    {Op::Range, range},
};

}  // namespace

std::span<const Expansion> generator_expansions() { return kGeneratorExpansions; }

}  // namespace onnxc::core
