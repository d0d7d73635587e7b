// Indexing as one Slice, then one Gather, Compress or Unsqueeze for each other item.
#include "author/indexing.h"

#include <algorithm>
#include <limits>

#include "author/arithmetic.h"
#include "author/call.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kBeyondEnd = std::numeric_limits<int64_t>::max();
constexpr int64_t kBeforeStart = std::numeric_limits<int64_t>::min();

// After an ellipsis, axes count from the back, so that the rank need not be known.
struct PlacedItem {
  const IndexItem* item;
  int64_t axis;
  bool is_mask;
};

bool is_mask(Builder& builder, const IndexItem& item) {
  if (item.kind != IndexItem::Kind::select || item.start.is_none()) return false;
  if (item.start.is_untyped()) return item.start.category() == Category::boolean;
  return item.start.is_typed() && builder.decide(builder.like(item.start).elem == ElemType::boolean);
}

int axes_taken(const Builder& builder, const IndexItem& item, bool mask) {
  if (item.kind == IndexItem::Kind::select && item.start.is_none()) return 0;
  return mask ? builder.rank(item.start).value_or(1) : 1;
}

// In the order in which to apply them: each leaves the axis numbers of those that follow alone.
std::vector<PlacedItem> place_items(Builder& builder, const Index& index, std::optional<int> rank) {
  const auto is_ellipsis = [](const IndexItem& item) { return item.kind == IndexItem::Kind::ellipsis; };
  if (std::count_if(index.begin(), index.end(), is_ellipsis) > 1) throw Error("an index can have only one '...'");
  const auto split = std::find_if(index.begin(), index.end(), is_ellipsis);
  std::vector<PlacedItem> placed;
  int front = 0, back = 0;
  for (auto item = index.begin(); item != split; ++item) {
    placed.push_back({&*item, front, is_mask(builder, *item)});
    front += axes_taken(builder, *item, placed.back().is_mask);
  }
  for (auto item = index.end(); split != index.end() && --item != split;) {
    placed.push_back({&*item, -back - 1, is_mask(builder, *item)});
    back += axes_taken(builder, *item, placed.back().is_mask);
  }
  if (rank && front + back > *rank)
    throw Error(cat("too many indices: ", front + back, " for a tensor of rank ", *rank));
  std::reverse(placed.begin(), placed.end());
  return placed;
}

// Negative axes came with opset 11.
int64_t spelled_axis(const Builder& builder, Value* data, int64_t axis, int added = 0) {
  if (axis >= 0 || builder.opset() >= 11) return axis;
  const std::optional<int> rank = builder.rank(data);
  if (!rank) throw Unresolved("before opset 11, indexing after '...' needs the tensor's rank");
  return axis + *rank + added;
}

Value* size_of_axis(Builder& builder, Value* data, int64_t axis) {
  return builder.gather(builder.emit(Op::Shape, {data}), builder.int64(spelled_axis(builder, data, axis)), 0);
}

Operand select(Builder& builder, const Operand& condition, const Operand& yes, const Operand& no) {
  if (condition.is_literal()) return condition.literal->is_true() ? yes : no;
  return apply(builder, Op::Where, {condition, yes, no});
}

struct SliceBounds {
  Operand start, stop, step;
};

SliceBounds slice_bounds(Builder& builder, Value* data, const PlacedItem& placed) {
  const auto bound = [&](const Operand& given) {
    return given.is_none() ? given : as_int64(builder, given, "a slice's bound");
  };
  SliceBounds bounds{bound(placed.item->start), bound(placed.item->stop), bound(placed.item->step)};
  if (bounds.step.is_none()) bounds.step = Literal::integer(1);
  if (bounds.step.integer() == 0) throw Error("a slice's step cannot be zero");
  const Operand forward = binary(builder, Binary::greater, bounds.step, Literal::integer(0));
  if (bounds.stop.is_none())
    bounds.stop = select(builder, forward, Literal::integer(kBeyondEnd), Literal::integer(kBeforeStart));
  if (bounds.start.is_none()) {
    bounds.start = select(builder, forward, Literal::integer(0), Literal::integer(-1));
  } else if (forward.integer() != 1 && bounds.start.integer().value_or(-2) < -1) {
    // Going backwards from before the first element gives nothing, where Slice would start at the first.
    const Operand lowest = builder.emit(Op::Neg, {size_of_axis(builder, data, placed.axis)});
    const Operand stop =
        select(builder, binary(builder, Binary::less, bounds.start, lowest), Literal::integer(0), bounds.stop);
    bounds.stop = select(builder, forward, bounds.stop, stop);
  }
  return bounds;
}

Value* apply_slices(Builder& builder, Value* data, const std::vector<PlacedItem>& items) {
  Operands starts, stops, steps;
  Ints axes;
  for (const PlacedItem& placed : items) {
    const IndexItem& item = *placed.item;
    if (item.kind != IndexItem::Kind::slice || (item.start.is_none() && item.stop.is_none() && item.step.is_none()))
      continue;
    SliceBounds bounds = slice_bounds(builder, data, placed);
    starts.push_back(std::move(bounds.start));
    stops.push_back(std::move(bounds.stop));
    steps.push_back(std::move(bounds.step));
    axes.push_back(spelled_axis(builder, data, placed.axis));
  }
  if (axes.empty()) return data;
  const Operand start = make_list(builder, starts), stop = make_list(builder, stops);
  const bool strided = std::any_of(steps.begin(), steps.end(), [](const Operand& step) { return step.integer() != 1; });
  if (builder.opset() >= 10)
    return apply(builder, Op::Slice,
                 {data, start, stop, Literal::list(axes), strided ? make_list(builder, steps) : Operand()});
  if (strided || !start.is_literal() || !stop.is_literal())
    throw Unresolved("a slice with a step, or with bounds that are not literals, needs opset 10");
  return builder.slice(data, {start.literal->ints, stop.literal->ints, axes, {}});
}

Value* apply_mask(Builder& builder, Value* data, const PlacedItem& placed, bool is_alone) {
  Value* mask = builder.materialize(placed.item->start);
  const std::optional<int> rank = builder.rank(mask);
  if (rank == 1 || (!rank && !is_alone))
    return builder.emit(Op::Compress, {data, mask}, {{"axis", spelled_axis(builder, data, placed.axis)}});
  if (placed.axis != 0 || rank == 0) throw Error("a mask must have one axis, or else be the first index");
  return builder.emit(Op::GatherND, {data, builder.transpose(builder.emit(Op::NonZero, {mask}), {1, 0})});
}

Value* apply_selection(Builder& builder, Value* data, const PlacedItem& placed) {
  const Operand& given = placed.item->start;
  if (given.is_none()) return builder.unsqueeze(data, {spelled_axis(builder, data, placed.axis, 1)});
  const bool is_int32 = given.is_typed() && builder.like(given).elem == ElemType::int32;
  Operand indices = is_int32 ? given : as_int64(builder, given, "an index");
  if (builder.opset() < 11 && indices.integer().value_or(0) < 0)
    indices = binary(builder, Binary::add, size_of_axis(builder, data, placed.axis), indices);
  return builder.gather(data, builder.materialize(indices), spelled_axis(builder, data, placed.axis));
}

bool is_one_selection(const Index& index) { return index.size() == 1 && index[0].kind == IndexItem::Kind::select; }

Literal item_of_list(const Literal& list, int64_t position) {
  if (position < -list.size() || position >= list.size())
    throw Error(cat("the index ", position, " is out of range for a list of ", list.size()));
  return list.item(position < 0 ? position + list.size() : position);
}

Value* with_shape(Builder& builder, Value* data, Value* shape) {
  return builder.emit(Op::Reshape, {data, shape}, builder.opset() >= 14 ? Attributes{{"allowzero", 1}} : Attributes{});
}

}  // namespace

Operand as_int64(Builder& builder, const Operand& operand, std::string_view what) {
  if (operand.is_literal() && operand.category() == Category::integer) return operand;
  if (operand.is_none()) throw Error(cat(what, " must be an integer, not None"));
  Value* value = operand.value ? operand.value : builder.materialize(operand);
  const ElemType type = builder.elem(value);
  if (type != ElemType::undefined && !is_integer(type))
    throw Error(cat(what, " must be an integer, not ", to_string(type)));
  return type == ElemType::int64 ? value : builder.cast(value, ElemType::int64);
}

Operand subscript(Builder& builder, const Operand& data, const Index& index) {
  if (data.is_none()) throw Error("None cannot be indexed");
  if (data.is_untyped()) {
    if (builder.rank(data) != 1) throw Error("a number or a string cannot be indexed");
    const std::optional<int64_t> position = is_one_selection(index) ? index[0].start.integer() : std::nullopt;
    if (data.is_literal() && position) return item_of_list(*data.literal, *position);
    Operand items =
        Operand::weak(subscript(builder, builder.exactly(data, data.category()), index).value, data.category());
    items.literal = data.literal;
    return items;
  }
  Value* value = builder.materialize(data);
  if (builder.decide(builder.fact(value).kind == TypeKind::sequence)) {
    if (!is_one_selection(index)) throw Error("a sequence takes one integer as its index");
    return apply(builder, Op::SequenceAt, {value, as_int64(builder, index[0].start, "an index")});
  }
  const std::vector<PlacedItem> items = place_items(builder, index, builder.rank(value));
  value = apply_slices(builder, value, items);
  for (const PlacedItem& placed : items) {
    if (placed.item->kind != IndexItem::Kind::select) continue;
    value = placed.is_mask ? apply_mask(builder, value, placed, index.size() == 1)
                           : apply_selection(builder, value, placed);
  }
  return value;
}

// Indexes a tensor of the elements' own positions, so that every kind of index can be assigned to.
Value* updated(Builder& builder, const Operand& data, const Index& index, const Operand& replacement) {
  if (!data.is_typed()) throw Error("only a tensor's elements can be assigned to");
  Value* original = builder.materialize(data);
  if (builder.fact(original).kind == TypeKind::sequence)
    throw Error("use SequenceErase and SequenceInsert to change a sequence");
  Value* shape = builder.emit(Op::Shape, {original});
  Value* numbers = builder.emit(Op::Range, {builder.int64(0), builder.emit(Op::Size, {original}), builder.int64(1)});
  Value* positions = subscript(builder, with_shape(builder, numbers, shape), index).value;
  Value* news = builder.emit(
      Op::Expand, {builder.materialize(replacement, builder.like(original)), builder.emit(Op::Shape, {positions})});
  const auto flat = [&](Value* value) { return builder.reshape(value, {-1}); };
  const ElemType old_type = builder.elem(original), new_type = builder.elem(news);
  if (old_type != new_type && old_type != ElemType::undefined && new_type != ElemType::undefined)
    throw Error(cat("elements of ", to_string(new_type), " cannot be stored in a tensor of ", to_string(old_type)));
  return with_shape(builder, builder.emit(Op::ScatterElements, {flat(original), flat(positions), flat(news)}), shape);
}

Operand length_of(Builder& builder, const Operand& data) {
  if (data.is_none() || builder.rank(data) == 0) throw Error("a scalar has no length and cannot be iterated");
  if (data.is_literal()) return Literal::integer(data.literal->size());
  Value* value = data.value ? data.value : builder.materialize(data);
  const bool is_sequence = builder.decide(builder.fact(value).kind == TypeKind::sequence);
  return Operand::weak(is_sequence ? builder.emit(Op::SequenceLength, {value}) : size_of_axis(builder, value, 0),
                       Category::integer);
}

Operand make_list(Builder& builder, const Operands& items) {
  Literal known = Literal::list(Ints{});
  Category category = Category::boolean;
  bool has_value = false, has_typed = false;
  for (const Operand& item : items) {
    if (item.is_none() || (item.is_untyped() && builder.rank(item) == 1))
      throw Error("a list can hold only single numbers or strings");
    if (item.is_literal()) known = concatenate(known, *item.literal);
    if (item.is_untyped()) category = std::max(category, item.category());
    has_value |= !item.is_literal();
    has_typed |= !item.is_untyped();
  }
  if (!has_value) return known;
  const Like like = has_typed ? builder.common_like(items) : Like{exact_type(category)};
  Values parts;
  for (const Operand& item : items) {
    parts.push_back(item.is_literal() ? builder.materialize(concatenate(*item.literal, Literal::list(Ints{})), like)
                                      : builder.reshape(builder.materialize(item, like), {1}));
  }
  Value* list = parts.size() == 1 ? parts[0] : builder.concat(std::move(parts), 0);
  return has_typed ? Operand(list) : Operand::weak(list, category);
}

}  // namespace onnxc::core
