// Shape rules for operators that make a tensor from sizes, and sizes from a tensor.
#include <algorithm>
#include <cmath>

#include "shape/elements.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

Fact fact_of_attribute(const Attribute& attribute) {
  if (const Tensor dense = dense_tensor_of(attribute)) return fact_of_tensor(dense);
  for (const SparseTensor& sparse : attribute.sparse_tensors()) {
    if (sparse.values && element_count(sparse.dims)) {
      return Fact::tensor(sparse.values.type(), Shape(sparse.dims.begin(), sparse.dims.end()));
    }
  }
  return {};
}

void constant_node(ShapeContext& cx) {
  for (const Attribute& written : cx.node().attributes()) {
    if (const Attribute* attribute = cx.attribute(written.name)) cx.out() = fact_of_attribute(*attribute);
  }
}

void shape_of(ShapeContext& cx) {
  const Shape* shape = cx.shape(0);
  if (!shape) return cx.set_shape({cx.unknown()});
  const auto clamped = [rank = std::ssize(*shape)](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int start = clamped(cx.int_attribute("start"));
  const int end = std::max(start, clamped(cx.int_attribute("end", INT64_MAX)));
  cx.set_shape({end - start});
  cx.set_elements(dims_between(*shape, start, end));
}

void size_of(ShapeContext& cx) {
  cx.set_shape({});
  const Shape* shape = cx.shape(0);
  const Expr size = shape ? product(*shape) : INT64_MAX;
  cx.set_elements({size == INT64_MAX ? unknown_element(cx.algebra(), ElemType::int64, at_least(0)) : size});
}

void constant_of_shape(ShapeContext& cx) {
  const Attribute* value = cx.attribute("value");
  const Fact fill = value ? fact_of_attribute(*value) : fact_of_tensor(Tensor::scalar(ElemType::float32, 0));
  cx.set_type(fill.elem);
  const std::optional<Exprs> dims = cx.list(0);
  if (!dims) return;
  cx.set_shape(*dims);
  const int64_t count = product(*dims).constant().value_or(-1);
  if (fill.elements && fill.elements->size() == 1 && count >= 0 && count <= kMaxTrackedElements) {
    cx.set_elements(Exprs(count, fill.elements->front()));
  }
}

Expr real_range_length(ShapeContext& cx) {
  std::array<double, 3> numbers{};
  for (int i = 0; i < 3; ++i) {
    const std::optional<std::vector<double>> operand = cx.reals(i);
    if (!operand || operand->size() != 1) return cx.unknown();
    numbers[i] = operand->front();
  }
  const auto [start, limit, delta] = numbers;
  // Runtimes differ in the precision of this division, so claim a length only where it does not matter.
  const double length = std::ceil((limit - start) / delta);
  const float rough = std::ceil((static_cast<float>(limit) - static_cast<float>(start)) / static_cast<float>(delta));
  if (!(std::abs(length) < 1e9) || (cx.out().elem != ElemType::float64 && rough != length)) return cx.unknown();
  return std::max<int64_t>(static_cast<int64_t>(length), 0);
}

void range(ShapeContext& cx) {
  for (int i = 0; i < 3; ++i) {
    const std::optional<Shape>& shape = cx.in(i).shape;
    if (shape && proved_different(product(*shape), 1)) cx.fail("the operands of Range must be scalars");
  }
  const std::optional<Expr> start = cx.scalar(0), limit = cx.scalar(1), delta = cx.scalar(2);
  if (delta == 0) cx.fail("the step of Range is 0");
  if (!start || !limit || !delta) return cx.set_shape({real_range_length(cx)});
  const bool rising = bounds(*delta).low >= 0;
  const Expr span = rising ? *limit - *start : *start - *limit;
  if ((!rising && bounds(*delta).high > 0) || !fits_type(span, ElemType::int64)) return cx.set_shape({cx.unknown()});
  const Expr length = maximum(ceil_div(span, rising ? *delta : -*delta), 0);
  cx.set_shape({length});
  if (length.constant().value_or(INT64_MAX) > kMaxTrackedElements) return;
  Exprs elements;
  for (int64_t i = 0; i < length.offset(); ++i) elements.push_back(*start + i * *delta);
  cx.set_elements(std::move(elements));
}

void like_input(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("dtype", cx.in(0).elem));
  cx.copy_shape();
}

void eye_like(ShapeContext& cx) {
  like_input(cx);
  cx.set_shape(cx.shape_of_rank(0, 2));
}

void random_of_shape(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("dtype", ElemType::float32));
  const Ints dims = cx.ints_attribute("shape");
  cx.set_shape(Shape(dims.begin(), dims.end()));
}

void multinomial(ShapeContext& cx) {
  cx.set_type(cx.type_attribute("dtype", ElemType::int32));
  cx.set_shape({cx.shape_of_rank(0, 2)[0], cx.int_attribute("sample_size")});
}

void one_hot(ShapeContext& cx) {
  const Shape* indices = cx.shape(0);
  if (!indices) return;
  std::optional<Expr> depth = cx.scalar(1);
  if (const auto real = cx.reals(1); !depth && real && real->size() == 1 && std::abs(real->front()) < 1e9) {
    depth = static_cast<int64_t>(real->front());
  }
  Shape result = *indices;
  result.insert(result.begin() + cx.axis(cx.int_attribute("axis"), result.size() + 1), depth ? *depth : cx.unknown());
  cx.set_shape(std::move(result));
}

}  // namespace

void add_generator_shapes(ShapeRules& rules) {
  rules.add(Op::Constant, constant_node);
  rules.add(Op::Shape, shape_of);
  rules.add(Op::Size, size_of);
  rules.add(Op::ConstantOfShape, constant_of_shape);
  rules.add(Op::Range, range);
  rules.add({Op::RandomNormalLike, Op::RandomUniformLike, Op::Bernoulli}, like_input);
  rules.add(Op::EyeLike, eye_like);
  rules.add({Op::RandomNormal, Op::RandomUniform}, random_of_shape);
  rules.add(Op::Multinomial, multinomial);
  rules.add(Op::OneHot, one_hot);
}

}  // namespace onnxc::core
