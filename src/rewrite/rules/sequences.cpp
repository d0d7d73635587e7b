// Sequences and optionals whose contents are known, back into plain tensors.
#include <algorithm>

#include "rewrite/match.h"
#include "rewrite/reshaping.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

constexpr int kMaxSequenceItems = 1024;

std::optional<Values> items_of(const Rewriter& rw, const Value* sequence) {
  if (rw.producer(sequence, Op::SequenceEmpty)) return Values();
  const Node* construct = rw.producer(sequence, Op::SequenceConstruct);
  return construct && construct->input_count() <= kMaxSequenceItems ? std::optional(construct->inputs()) : std::nullopt;
}

// A position from the front, at most `last`; an omitted one is `last`.
std::optional<int64_t> position_in(const Values& items, const Value* position, int64_t last) {
  const std::optional<double> given = position ? constant_scalar(position) : static_cast<double>(last);
  if (!given || *given < -static_cast<double>(items.size()) || *given > static_cast<double>(last)) return std::nullopt;
  return static_cast<int64_t>(*given) + (*given < 0 ? std::ssize(items) : 0);
}

// SequenceAt, SequenceInsert or SequenceErase on known items at a constant position -> the item, or a SequenceConstruct
// Sound: the operators' definitions.
bool resolve_sequences(Rewriter& rw, Node& node) {
  std::optional<Values> items = items_of(rw, node.input(0));
  const bool inserts = node.is(Op::SequenceInsert);
  const auto position =
      items ? position_in(*items, node.input(inserts ? 2 : 1), std::ssize(*items) - (inserts ? 0 : 1)) : std::nullopt;
  if (!position || *position < 0) return false;
  if (node.is(Op::SequenceAt)) return rw.replace(node, (*items)[*position]);
  if (inserts) {
    items->insert(items->begin() + *position, node.input(1));
  } else {
    items->erase(items->begin() + *position);
  }
  return !items->empty() && rw.replace(node, rw.emit(Op::SequenceConstruct, *items));
}

// ConcatFromSequence of known items -> Concat, reshaped if it stacks them
// Sound: stacking before an axis gives the same element order as concatenating along it.
bool concat_known_sequences(Rewriter& rw, Node& node) {
  const std::optional<Values> items = items_of(rw, node.input(0));
  if (!items || items->empty()) return false;
  const int64_t axis = int_attribute(node, "axis");
  if (!flag_attribute(node, "new_axis")) return rw.replace(node, rw.concat(*items, axis));
  std::optional<Shape> joined = rw.shape(items->front());
  const std::optional<int> position =
      joined ? normalize_axis(axis, static_cast<int>(joined->size()) + 1) : std::nullopt;
  if (position && *position < std::ssize(*joined)) {
    Shape stacked = *joined;
    stacked.insert(stacked.begin() + *position, std::ssize(*items));
    (*joined)[*position] = (*joined)[*position] * std::ssize(*items);
    if (const auto plan = plan_reshaping(rw, joined, stacked))
      return rw.replace(node, emit_reshaping(rw, rw.concat(*items, *position), *plan));
  }
  if (std::count_if(items->begin(), items->end(), [](const Value* item) { return !item->constant(); }) > 1) {
    return rw.decline("each item would need an Unsqueeze");
  }
  Values parts;
  for (Value* item : *items) parts.push_back(rw.unsqueeze(item, {axis}));
  return rw.replace(node, rw.concat(std::move(parts), axis));
}

std::optional<Ints> chunk_sizes(const Rewriter& rw, const Node& split) {
  std::optional<Ints> given = split.input(1) ? constant_ints(split.input(1)) : Ints{1};
  if (!given || (split.input(1) && rw.rank(split.input(1)) != 0)) return given;
  const int64_t size = constant_dim(rw, split.input(0), int_attribute(split, "axis")).value_or(0),
                chunk = given->front();
  if (chunk < 1 || size / chunk > kMaxSequenceItems) return std::nullopt;
  Ints sizes(size / chunk, chunk);
  if (size % chunk != 0) sizes.push_back(size % chunk);
  return sizes;
}

// A Gather in place of `reader` runs whenever `split` does, so it must not fail where `reader` would not have run.
bool may_gather_early(const Rewriter& rw, const Node& split, const Node& reader) {
  if (&reader.graph() == &split.graph()) return true;
  const auto& shape = rw.shape(split.input(0));
  const std::optional<int> axis = axis_of(rw, split);
  const int64_t position = constant_ints(reader.input(1))->front();
  return axis && proved_less(position < 0 ? -(position + 1) : position, (*shape)[*axis]);
}

// SplitToSequence, read only at constant positions -> Split; without keepdims, SequenceAt of it -> Gather
// Sound: the same runs of positions.
bool split_known_sequences(Rewriter& rw, Node& split) {
  const int64_t axis = int_attribute(split, "axis");
  const bool keep_dims = flag_attribute(split, "keepdims");
  std::vector<Node*> readers;
  for (const Use& use : split.output()->uses()) {
    Node& reader = use.user();
    if (!reader.is(Op::SequenceAt) || !Rewriter::is_well_formed(reader) || !constant_scalar(reader.input(1)))
      return false;
    if (!reader.output()->is_unused()) readers.push_back(&reader);
  }
  if (!keep_dims && !split.input(1)) {
    if (!std::ranges::all_of(readers, [&](const Node* reader) { return may_gather_early(rw, split, *reader); }))
      return rw.decline("a body reads a position that may be past the end when that body does not run");
    for (Node* reader : readers) {
      rw.replace(*reader, rw.gather(split.input(0), rw.int64(constant_ints(reader->input(1))->front()), axis));
    }
    return !readers.empty();
  }
  // With a scalar chunk size and no keepdims, some runtimes disagree with the standard.
  const std::optional<Ints> sizes = keep_dims || rw.rank(split.input(1)) == 1 ? chunk_sizes(rw, split) : std::nullopt;
  if (!sizes || sizes->empty()) return rw.decline("the number of parts is not known");
  return rw.replace(split, rw.emit(Op::SequenceConstruct, rw.split(split.input(0), axis, *sizes)));
}

// OptionalGetElement(Optional(x)) -> x, and OptionalHasElement(Optional(...)) -> a constant
// Sound: the operators' definitions.
bool resolve_optionals(Rewriter& rw, Node& node) {
  const Node* optional = rw.producer(node.input(0), Op::Optional);
  if (!optional) return false;
  if (node.is(Op::OptionalHasElement))
    return rw.replace(node, rw.scalar(ElemType::boolean, optional->input(0) ? 1 : 0));
  return optional->input(0) && rw.replace(node, optional->input(0));
}

}  // namespace

Rules rules_for_sequences() {
  return {
      {"resolve-sequences",
       "Follows items through sequences at constant positions",
       Exactness::bitwise,
       {Op::SequenceAt, Op::SequenceInsert, Op::SequenceErase},
       resolve_sequences},
      {"concat-known-sequences",
       "Turns ConcatFromSequence of known items into Concat",
       Exactness::bitwise,
       {Op::ConcatFromSequence},
       concat_known_sequences},
      {"split-known-sequences",
       "Turns SplitToSequence that is read at constant positions into Split",
       Exactness::bitwise,
       {Op::SplitToSequence},
       split_known_sequences},
      {"resolve-optionals",
       "Follows a value through Optional",
       Exactness::bitwise,
       {Op::OptionalGetElement, Op::OptionalHasElement},
       resolve_optionals},
  };
}

}  // namespace onnxc::core
