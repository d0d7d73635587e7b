// Shape rules for operators that read or write at indices, or find them.
#include <algorithm>
#include <utility>

#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The index must be in range even if the result is empty.
void require_index(ShapeContext& cx, Expr index, Expr size, int axis) {
  if (!index.is_constant()) return;
  const int64_t needed = index.offset() >= 0 ? (index + 1).offset() : (-index).offset();
  if (bounds(size).high < needed) {
    cx.fail(cat("index ", index.offset(), " of ", cx.node().op_type(), " is out of range for axis ", axis, " of size ",
                to_string(size)));
  }
  cx.assume(size, at_least(needed));
}

int64_t from_front(int64_t index, Expr size) { return index < 0 ? (size + index).offset() : index; }

void gather(ShapeContext& cx) {
  const Shape* data = cx.shape_of_min_rank(0, 1);
  const Shape* indices = cx.shape(1);
  if (!data || !indices) return;
  const int axis = cx.axis(cx.int_attribute("axis"), data->size());
  const Expr size = (*data)[axis];
  cx.set_shape(
      joined_dims(joined_dims(dims_between(*data, 0, axis), *indices), dims_between(*data, axis + 1, rank_of(*data))));
  const Exprs* chosen = cx.elements(1);
  if (!chosen) return;
  for (const Expr index : *chosen) require_index(cx, index, size, axis);
  if (!cx.elements(0) || !constants_of(*chosen)) return;
  move_elements(cx, 0, [&](Ints& position) {
    int64_t flat = 0;
    for (size_t i = 0; i < indices->size(); ++i) flat = flat * (*indices)[i].offset() + position[axis + i];
    position.erase(position.begin() + axis, position.begin() + axis + rank_of(*indices));
    position.insert(position.begin() + axis, from_front((*chosen)[flat].offset(), size));
  });
}

void gather_elements(ShapeContext& cx) {
  const Shape* data = cx.shape(0);
  if (!data) return cx.copy_shape(1);
  const int axis = cx.axis(cx.int_attribute("axis"), data->size());
  cx.set_shape(cx.shape_of_rank(1, rank_of(*data)));
  const std::optional<Ints> chosen = cx.elements(0) ? cx.ints(1) : std::nullopt;
  size_t next = 0;
  if (chosen)
    move_elements(cx, 0, [&](Ints& position) { position[axis] = from_front((*chosen)[next++], (*data)[axis]); });
}

void gather_nd(ShapeContext& cx) {
  const Shape* data = cx.shape_of_min_rank(0, 1);
  const Shape* indices = cx.shape_of_min_rank(1, 1);
  if (!data || !indices || !indices->back().is_constant()) return;
  const int64_t batch = cx.int_attribute("batch_dims"), depth = indices->back().offset();
  if (batch < 0 || batch > rank_of(*data) || depth > rank_of(*data) - batch) {
    cx.fail(
        cat("GatherND indexes ", depth, " axes after ", batch, " batch axes, but the data has rank ", data->size()));
  }
  cx.set_shape(joined_dims(dims_between(*indices, 0, rank_of(*indices) - 1),
                           dims_between(*data, static_cast<int>(batch + depth), rank_of(*data))));
}

void scatter_elements(ShapeContext& cx) {
  cx.copy_shape();
  if (const Shape* data = cx.shape(0)) cx.axis(cx.int_attribute("axis"), data->size());
}

// Exporters write `shape[i] = n` this way.
void scatter_nd(ShapeContext& cx) {
  cx.copy_shape();
  const Exprs* data = cx.elements(0);
  const Exprs* updates = cx.elements(2);
  const std::optional<Ints> indices = data && updates ? cx.in(1).constant_elements() : std::nullopt;
  if (!indices || indices->empty() || data->empty() || cx.string_attribute("reduction") != "none") return;
  const Shape& dims = *cx.shape(0);
  const int64_t depth = cx.shape(1)->empty() ? 0 : cx.shape(1)->back().offset();
  if (depth < 1 || depth > rank_of(dims)) return;
  const int64_t width = product(dims_between(dims, static_cast<int>(depth), rank_of(dims))).offset();
  const int64_t rows = std::ssize(*indices) / depth;
  if (rows * width != std::ssize(*updates)) return;
  Exprs result = *data;
  Ints written;
  for (int64_t row = 0; row < rows; ++row) {
    int64_t flat = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const int64_t index = from_front((*indices)[row * depth + axis], dims[axis]);
      if (index < 0 || index >= dims[axis].offset()) return;
      flat = flat * dims[axis].offset() + index;
    }
    if (std::find(written.begin(), written.end(), flat) != written.end()) return;  // The order of writes is free.
    written.push_back(flat);
    std::copy_n(updates->begin() + row * width, width, result.begin() + flat * width);
  }
  cx.set_elements(std::move(result));
}

Interval up_to(const Shape* shape) { return {0, shape ? bounds(product(*shape)).high : INT64_MAX}; }

void non_zero(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  // Of a scalar, the standard gives 0 rows and some runtimes give 1.
  const Expr rows = input && !input->empty() ? std::ssize(*input) : cx.unknown();
  const std::optional<Ints> numbers = cx.in(0).constant_elements();
  if (!numbers) return cx.set_shape({rows, cx.unknown(up_to(input))});
  cx.set_shape({rows, std::ssize(*numbers) - std::count(numbers->begin(), numbers->end(), 0)});
}

void compress(ShapeContext& cx) {
  const Expr count = cx.unknown(up_to(cx.shape(1)));
  if (!cx.attribute("axis")) return cx.set_shape({count});
  const Shape* input = cx.shape(0);
  if (!input) return;
  Shape result = *input;
  result[cx.axis(cx.int_attribute("axis"), result.size())] = count;
  cx.set_shape(std::move(result));
}

void unique_values(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  const Expr count = cx.unknown();
  Expr positions = input ? product(*input) : cx.unknown();
  if (!cx.attribute("axis")) {
    cx.set_shape({count});
  } else if (input) {
    Shape result = *input;
    positions = std::exchange(result[cx.axis(cx.int_attribute("axis"), result.size())], count);
    cx.set_shape(std::move(result));
  }
  cx.set_shape({count}, 1);
  cx.set_shape({positions}, 2);
  cx.set_shape({count}, 3);
}

void top_k(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  if (!input) return;
  Shape result = *input;
  Expr& dim = result[cx.axis(cx.int_attribute("axis"), result.size())];
  const std::optional<Expr> k = cx.opset() < 10 ? cx.int_attribute("k") : cx.scalar(1);
  if (k && proved_less(dim, *k)) cx.fail(cat("TopK cannot take ", to_string(*k), " of ", to_string(dim), " elements"));
  dim = k ? *k : cx.unknown({0, bounds(dim).high});
  cx.set_shape(result);
  cx.set_shape(std::move(result), 1);
}

void non_max_suppression(ShapeContext& cx) { cx.set_shape({cx.unknown(), 3}); }

}  // namespace

void add_index_shapes(ShapeRules& rules) {
  rules.add(Op::Gather, gather);
  rules.add(Op::GatherElements, gather_elements);
  rules.add(Op::GatherND, gather_nd);
  rules.add({Op::Scatter, Op::ScatterElements}, scatter_elements);
  rules.add(Op::ScatterND, scatter_nd);
  rules.add({Op::TensorScatter, Op::Trilu, Op::ReverseSequence}, same_shape);
  rules.add(Op::NonZero, non_zero);
  rules.add(Op::Compress, compress);
  rules.add(Op::Unique, unique_values);
  rules.add(Op::TopK, top_k);
  rules.add(Op::NonMaxSuppression, non_max_suppression);
}

}  // namespace onnxc::core
