// Shape rules for sequences and optionals.
#include <algorithm>
#include <numeric>

#include "shape/inference.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A longer sequence keeps only what all its elements share, so that building one stays linear.
constexpr size_t kMaxItems = 64;

Fact sequence_of(Fact inner, Expr length) {
  inner.elements.reset();
  inner.value = {};
  Fact sequence = Fact::container(TypeKind::sequence, std::move(inner));
  sequence.length = length;
  return sequence;
}

Fact sequence_of_items(ShapeContext& cx, std::vector<Fact> items, ElemType type) {
  Fact inner = items.empty() ? Fact::tensor(type) : items[0];
  for (const Fact& item : items) inner = join_facts(cx.algebra(), inner, item, {.in_sequence = true});
  Fact sequence = sequence_of(std::move(inner), std::ssize(items));
  if (items.size() <= kMaxItems) sequence.items = std::make_shared<const std::vector<Fact>>(std::move(items));
  return sequence;
}

Fact inner_of(const Fact& sequence) { return sequence.inner ? *sequence.inner : Fact::tensor(ElemType::undefined); }
Expr length_of(ShapeContext& cx, const Fact& sequence) { return sequence.length ? *sequence.length : cx.unknown(); }

// The position that input `i` names among `count`, or `fallback` if it is omitted; nothing if unknown or out of range.
std::optional<int64_t> position_in(const ShapeContext& cx, int i, int64_t count, int64_t fallback, int64_t limit) {
  const int64_t written = cx.has(i) ? cx.scalar(i).value_or(INT64_MAX).constant().value_or(INT64_MAX) : fallback;
  const int64_t position = written < 0 ? written + count : written;
  return position >= 0 && position < limit ? std::optional(position) : std::nullopt;
}

void sequence_empty(ShapeContext& cx) {
  cx.out() = sequence_of_items(cx, {}, cx.type_attribute("dtype", ElemType::float32));
}

void sequence_construct(ShapeContext& cx) {
  std::vector<Fact> items(cx.input_count());
  for (int i = 0; i < cx.input_count(); ++i) items[i] = cx.in(i);
  cx.out() = sequence_of_items(cx, std::move(items), ElemType::undefined);
}

void sequence_insert(ShapeContext& cx) {
  const Fact& sequence = cx.in(0);
  const int64_t count = sequence.items ? std::ssize(*sequence.items) : -1;
  if (const std::optional<int64_t> position = position_in(cx, 2, count, count, count + 1)) {
    std::vector<Fact> items = *sequence.items;
    items.insert(items.begin() + *position, cx.in(1));
    cx.out() = sequence_of_items(cx, std::move(items), ElemType::undefined);
    return;
  }
  const Fact& item = cx.in(1);
  cx.out() = sequence_of(
      sequence.length == 0 ? item : join_facts(cx.algebra(), inner_of(sequence), item, {.in_sequence = true}),
      length_of(cx, sequence) + 1);
}

void sequence_erase(ShapeContext& cx) {
  const Fact& sequence = cx.in(0);
  const int64_t count = sequence.items ? std::ssize(*sequence.items) : 0;
  if (const std::optional<int64_t> position = position_in(cx, 1, count, -1, count)) {
    std::vector<Fact> items = *sequence.items;
    items.erase(items.begin() + *position);
    cx.out() = sequence_of_items(cx, std::move(items), inner_of(sequence).elem);
  } else {
    cx.out() = sequence_of(inner_of(sequence), maximum(length_of(cx, sequence) - 1, 0));
  }
}

void sequence_at(ShapeContext& cx) {
  const Fact& sequence = cx.in(0);
  const int64_t count = sequence.items ? std::ssize(*sequence.items) : 0;
  const std::optional<int64_t> position = position_in(cx, 1, count, count, count);
  cx.out() = position ? (*sequence.items)[*position] : pick_element(cx.algebra(), inner_of(sequence));
}

void sequence_length(ShapeContext& cx) {
  cx.set_shape({});
  cx.set_elements({length_of(cx, cx.in(0))});
}

// The size of each piece, if their number is known and small.
std::optional<Exprs> piece_sizes(Expr total, Expr chunk) {
  const int64_t count = ceil_div(total, chunk).constant().value_or(-1);
  if (count < 1 || count > static_cast<int64_t>(kMaxItems)) return std::nullopt;
  Exprs sizes(count, chunk);
  sizes.back() = total - chunk * (count - 1);
  return sizes;
}

void split_to_sequence(ShapeContext& cx) {
  Fact piece = Fact::tensor(cx.in(0).elem, cx.in(0).shape);
  cx.out() = sequence_of(type_only(piece), cx.unknown());
  if (!piece.shape) return;
  const int axis = cx.axis(cx.int_attribute("axis"), piece.shape->size());
  const Expr total = (*piece.shape)[axis];
  const bool drops_axis = !cx.flag("keepdims");
  if (!cx.has(1)) {
    (*piece.shape)[axis] = 1;
    if (drops_axis) piece.shape->erase(piece.shape->begin() + axis);
    cx.out() = sequence_of(std::move(piece), total);
    return;
  }
  const std::optional<int> split_rank = cx.in(1).rank();
  // The standard ignores keepdims when there is a `split`; some runtimes do not for a scalar one.
  if (drops_axis && split_rank != 1) return;
  const Expr chunk = split_rank == 0 ? cx.scalar(1).value_or(0) : 0;
  const bool chunked = bounds(chunk).low >= 1;
  const std::optional<Exprs> sizes = chunked ? piece_sizes(total, chunk) : split_rank == 1 ? cx.list(1) : std::nullopt;
  if (sizes) {
    if (!chunked)
      cx.require_equal(std::accumulate(sizes->begin(), sizes->end(), Expr(0)), total,
                       "the sum of its sizes to equal the size of the axis");
    std::vector<Fact> items;
    for (const Expr size : *sizes) {
      (*piece.shape)[axis] = maximum(size, 0);
      items.push_back(piece);
    }
    cx.out() = sequence_of_items(cx, std::move(items), piece.elem);
    return;
  }
  const bool even = chunked && exact_div(total, chunk);
  (*piece.shape)[axis] = even ? chunk : cx.algebra().new_symbol(kAnyDimension, kAnonymous | kDerived | kVarying);
  cx.out() = sequence_of(std::move(piece), chunked ? ceil_div(total, chunk) : cx.unknown());
}

// Scripts build a shape by appending to a list.
void concat_item_elements(ShapeContext& cx, const std::vector<Fact>& items) {
  Exprs joined;
  for (const Fact& item : items) {
    if (!item.elements) return;
    joined.insert(joined.end(), item.elements->begin(), item.elements->end());
  }
  cx.set_elements(std::move(joined));
}

// Rewriting may turn the node into a Concat, whose faults stop a model from loading.
void require_fitting_items(ShapeContext& cx, const std::vector<Fact>& items) {
  std::optional<Shape> first;
  for (const Fact& item : items) {
    std::optional<Shape> shape = item.shape;
    if (shape && !cx.flag("new_axis")) (*shape)[cx.axis(cx.int_attribute("axis"), shape->size())] = 0;
    if (first && shape && proved_different(*first, *shape))
      cx.fail(cat("ConcatFromSequence cannot join ", to_string(item), " with the tensors before it"));
    if (!first) first = shape;
  }
}

void concat_from_sequence(ShapeContext& cx) {
  const Fact& sequence = cx.in(0);
  if (sequence.items) require_fitting_items(cx, *sequence.items);
  const Fact inner = inner_of(sequence);
  cx.set_type(inner.elem);
  std::optional<Shape> result = pick_element(cx.algebra(), inner).shape;
  if (!result || !inner.shape) return;
  const bool stacks = cx.flag("new_axis");
  const int axis = cx.axis(cx.int_attribute("axis"), result->size() + (stacks ? 1 : 0));
  if (stacks) {
    result->insert(result->begin() + axis, length_of(cx, sequence));
  } else if (sequence.items) {
    (*result)[axis] = 0;
    for (const Fact& item : *sequence.items)
      (*result)[axis] = (*result)[axis] + (item.shape ? (*item.shape)[axis] : cx.unknown());
  } else {
    (*result)[axis] =
        has_trait((*inner.shape)[axis], kVarying) ? cx.unknown() : (*result)[axis] * length_of(cx, sequence);
  }
  cx.set_shape(std::move(*result));
  if (axis == 0 && sequence.items) concat_item_elements(cx, *sequence.items);
}

void sequence_map(ShapeContext& cx) {
  const Graph* body = cx.node().graph_attribute("body");
  if (!body) return;
  const Expr length = length_of(cx, cx.in(0));
  const uint32_t mark = cx.algebra().mark();
  std::vector<Fact> inputs(cx.input_count());
  for (int i = 0; i < cx.input_count(); ++i) {
    inputs[i] = cx.in(i).kind == TypeKind::sequence ? pick_element(cx.algebra(), inner_of(cx.in(i))) : cx.in(i);
  }
  int i = 0;
  for (Fact& result : cx.inference().infer_body(*body, std::move(inputs))) {
    cx.out(i++) = forget_since(cx.algebra(), sequence_of(std::move(result), length), mark);
  }
}

void make_optional_value(ShapeContext& cx) {
  const Attribute* type = cx.attribute("type");
  Fact content = cx.in(0);
  if (!cx.has(0) && type && !type->types().empty()) {
    content = fact_of_type(type->types()[0], [&](const Dim&) {
      return cx.algebra().new_symbol(kAnyDimension, kAnonymous | kDerived | kVarying);
    });
  }
  cx.out() = Fact::container(TypeKind::optional, std::move(content));
}

void optional_get_element(ShapeContext& cx) {
  const Fact& input = cx.in(0);
  cx.out() = input.kind != TypeKind::optional ? input : input.inner ? pick_element(cx.algebra(), *input.inner) : Fact();
}

void optional_has_element(ShapeContext& cx) { cx.set_shape({}); }

}  // namespace

void add_sequence_shapes(ShapeRules& rules) {
  rules.add(Op::SequenceEmpty, sequence_empty);
  rules.add(Op::SequenceConstruct, sequence_construct);
  rules.add(Op::SequenceInsert, sequence_insert);
  rules.add(Op::SequenceErase, sequence_erase);
  rules.add(Op::SequenceAt, sequence_at);
  rules.add(Op::SequenceLength, sequence_length);
  rules.add(Op::SplitToSequence, split_to_sequence);
  rules.add(Op::ConcatFromSequence, concat_from_sequence);
  rules.add(Op::SequenceMap, sequence_map);
  rules.add(Op::Optional, make_optional_value);
  rules.add(Op::OptionalGetElement, optional_get_element);
  rules.add(Op::OptionalHasElement, optional_has_element);
}

}  // namespace onnxc::core
