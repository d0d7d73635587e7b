// What is known of the freed dimensions, and how to compute them at run time.
#include "edit/dynamic/trace.h"

#include <algorithm>
#include <map>

#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {

Trace::Trace(const Model& model, const std::vector<FreedAxis>& axes, FormerShapes former_shapes)
    : Emitter(model.graph().return_node()), facts_(model), former_shapes_(std::move(former_shapes)) {
  // The user has said that freed axes of one name are one size. Other repeated names prove nothing.
  std::map<std::string, Expr> sizes;
  for (const FreedAxis& freed : axes) {
    if (fact(freed.input).shape) sizes.emplace(freed.name, (*fact(freed.input).shape)[freed.axis]);
  }
  for (const Value* input : model.graph().true_inputs()) {
    Fact known = fact(input);
    for (size_t axis = 0; known.shape && input->declared_type() && axis < known.shape->size(); ++axis) {
      const auto named = sizes.find((*input->declared_type()->dims)[axis].name.value_or(""));
      if (named != sizes.end()) (*known.shape)[axis] = named->second;
    }
    facts_.assume(input, std::move(known));
  }
  for (const FreedAxis& freed : axes) {
    const std::optional<Shape>& shape = fact(freed.input).shape;
    const Atom* symbol = shape ? as_atom((*shape)[freed.axis], AtomKind::symbol) : nullptr;
    if (!symbol || is_freed((*shape)[freed.axis])) continue;
    dimensions_.push_back((*shape)[freed.axis]);
    if (freed.size == 1) batches_.push_back(dimensions_.back());
    former_sizes_.emplace_back(symbol, freed.size);
    other_sizes_.emplace_back(symbol, 101 * freed.size + 1);
  }
}

Node& Trace::node(Op op, Values inputs, int outputs, Attributes attributes) {
  Node& made = Emitter::node(op, std::move(inputs), outputs, std::move(attributes));
  facts_.infer(made);
  return made;
}

void Trace::advance(const Node& node, bool is_affected) {
  // Bodies and their owners were inferred once before their repairs, and inference would keep what it found then.
  for (const Value* result : node.outputs()) {
    if (result && (node.has_subgraphs() || node.graph().owner())) facts_.assume(result, Fact());
  }
  facts_.infer(node);
  for (Value* result : node.outputs()) {
    if (!result) continue;
    if (is_affected && !result->is_unused()) compare_with_former_shape(result);
    for (const Value* input : node.inputs()) inherit_factors(input, result);
    note_sizes(result);
  }
}

// A size that was a number and now has no formula follows the freed dimensions somehow, so it counts as one of them.
void Trace::compare_with_former_shape(const Value* result) {
  const Fact& now = fact(result);
  const Fact& tensor = now.inner ? *now.inner : now;
  const auto before = former_shapes_.find(result);
  if (!tensor.shape && tensor.kind != TypeKind::map)
    refuse(cat("the shape of ", quote(result->name), " cannot be inferred"));
  if (before == former_shapes_.end() || !now.shape || now.shape->size() != before->second.size()) return;
  for (size_t axis = 0; axis < before->second.size(); ++axis) {
    const int64_t old = before->second[axis];
    const Expr size = former((*now.shape)[axis]);
    if (old < 0 || size == old) continue;
    const Atom* symbol = has_trait(size, kDerived) ? as_atom(size, AtomKind::symbol) : nullptr;
    if (!symbol || (old == 1 && !batches_.empty()))
      refuse(cat("the size of axis ", axis, " of ", quote(result->name), " cannot be inferred"));
    former_sizes_.emplace_back(symbol, old);
    other_sizes_.emplace_back(symbol, 101 * old + 1);
    dimensions_.push_back(size);
  }
}

void Trace::assume_steady(const Value* state, const Value* initial) {
  const auto before = former_shapes_.find(state);
  Fact steady = fact(state);
  const std::optional<Shape> first = fact(initial).shape;
  if (before == former_shapes_.end() || !first || first->size() != before->second.size()) return;
  if (steady.rank() != fact(initial).rank()) steady.shape = Shape(first->size(), 0);
  for (size_t axis = 0; axis < first->size(); ++axis) {
    Expr& size = (*steady.shape)[axis];
    size = before->second[axis] >= 0 ? (*first)[axis] : size.is_constant() ? facts_.new_size() : size;
  }
  facts_.assume(state, Fact::tensor(fact(initial).elem, steady.shape));
  inherit_factors(initial, state);
}

void Trace::note_sizes(Value* value) {
  const Shape shape = fact(value).shape.value_or(Shape());
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto offers = [&](const Source& known) {
      return known.size == shape[axis] && known.value->graph().encloses(value->graph());
    };
    if (shape[axis].is_constant() || (has_trait(shape[axis], kDerived) && !is_freed(shape[axis]))) continue;
    if (std::none_of(sources_.begin(), sources_.end(), offers)) sources_.push_back({shape[axis], value, axis});
  }
}

bool Trace::has_freed(const std::optional<Shape>& sizes) const {
  return sizes && std::any_of(sizes->begin(), sizes->end(), [&](Expr size) { return is_freed(size); });
}

Shape Trace::sizes_in(const Value* value) const {
  const Fact& known = fact(value);
  Shape sizes = (known.inner ? known.inner->shape : known.shape).value_or(Shape());
  if (known.length) sizes.push_back(*known.length);
  return sizes;
}

bool Trace::reads_freed(const Node& node) const {
  const Values read = values_read_by(node);
  return std::any_of(read.begin(), read.end(),
                     [&](const Value* value) { return has_freed(sizes_in(value)) || has_freed(fact(value).elements); });
}

bool Trace::depends_on(Expr size, Expr dimension) const {
  const Atom* symbol = as_atom(dimension, AtomKind::symbol);
  return substitute(size, {{symbol, former(dimension)}}) !=
         substitute(size, {{symbol, substitute(dimension, other_sizes_)}});
}

bool Trace::has_all_dimensions_of(const Shape& sizes, const Shape& others) const {
  return std::all_of(dimensions_.begin(), dimensions_.end(), [&](Expr dimension) {
    const auto holds = [&](Expr size) { return depends_on(size, dimension); };
    return std::any_of(sizes.begin(), sizes.end(), holds) || std::none_of(others.begin(), others.end(), holds);
  });
}

bool Trace::is_batch(Expr size) const {
  return std::any_of(batches_.begin(), batches_.end(), [&](Expr batch) { return depends_on(size, batch); });
}

bool Trace::has_batch(const std::optional<Shape>& sizes) const {
  return sizes && std::any_of(sizes->begin(), sizes->end(), [&](Expr size) { return is_batch(size); });
}

std::optional<Expr> Trace::earlier_size(Expr like, int64_t target) const {
  for (auto source = sources_.rbegin(); source != sources_.rend(); ++source) {
    if (former(source->size) == target && is_visible_at(*source->value, position()) &&
        has_all_dimensions_of({source->size}, {like}) && has_all_dimensions_of({like}, {source->size}))
      return source->size;
  }
  return std::nullopt;
}

void Trace::require_matching(const Value* value, int axis, const Value* other, int other_axis) const {
  const Expr size = (*fact(value).shape)[axis], own = (*fact(other).shape)[other_axis];
  const bool has_samples = is_batch(size) || is_batch(own);
  if (has_samples ? own != size : !is_freed(own) || former(own) != former(size))
    refuse(cat(quote(other->name), " has ", to_string(own), " where ", quote(value->name), " has ", to_string(size)));
  if (has_samples && factors(value, axis) != factors(other, other_axis))
    refuse(cat(quote(value->name), " and ", quote(other->name), " hold their samples in different orders"));
}

void Trace::refuse_positions(Expr size) const {
  refuse(cat("it takes fixed positions along an axis of size ", to_string(size),
             ", and nothing tells how they depend on that size"));
}

void Trace::inherit_factors(const Value* from, const Value* to) {
  const auto known = factors_.find(from);
  if (!to || known == factors_.end()) return;
  const Shape kept = sizes_in(from);
  for (const auto& [size, parts] : std::vector(known->second)) {
    if (std::find(kept.begin(), kept.end(), size) != kept.end()) set_factors(to, size, parts);
  }
}

// Neighbours that are not freed are multiplied together, so that equal orders compare equal.
void Trace::set_factors(const Value* value, Expr size, const Factors& factors) {
  auto& known = factors_[value];
  if (std::any_of(known.begin(), known.end(), [&](const auto& entry) { return entry.first == size; })) return;
  Factors& merged = known.emplace_back(size, Factors()).second;
  for (const Expr factor : factors) {
    if (!merged.empty() && !is_freed(factor) && !is_freed(merged.back())) {
      merged.back() = merged.back() * factor;
    } else if (factor != 1) {
      merged.push_back(factor);
    }
  }
}

Factors Trace::factors(const Value* value, int axis) const {
  const Expr size = (*fact(value).shape)[axis];
  if (const auto known = factors_.find(value); known != factors_.end()) {
    for (const auto& [merged, parts] : known->second) {
      if (merged == size) return parts;
    }
  }
  return {size};
}

std::optional<Blocks> Trace::blocks(const Factors& factors) const {
  const auto freed = std::find_if(factors.begin(), factors.end(), [&](Expr size) { return is_freed(size); });
  if (freed == factors.end()) return std::nullopt;
  const std::optional<Ints> sizes =
      constants_of({product({factors.begin(), freed}), former(*freed), product({freed + 1, factors.end()})});
  if (!sizes || element_count(*sizes).value_or(0) == 0) return std::nullopt;
  return Blocks{(*sizes)[0], (*sizes)[1], (*sizes)[2], *freed};
}

Value* Trace::read(size_t source) {
  Source& known = sources_[source];
  if (!known.read || !is_visible_at(*known.read, position())) {
    known.read = gather(emit(Op::Shape, {known.value}), ints({known.axis}), 0);
  }
  return known.read;
}

Value* Trace::list_of_one(Expr size) {
  if (size.is_constant()) return ints({size.offset()});
  for (const bool whole : {true, false}) {
    for (size_t i = 0; i < sources_.size(); ++i) {
      const std::optional<Expr> rest = exact_div(size, sources_[i].size);
      if (!rest || whole != (*rest == 1) || !is_visible_at(*sources_[i].value, position())) continue;
      Value* factor = read(i);
      return whole ? factor : emit(Op::Mul, {factor, list_of_one(*rest)});
    }
  }
  refuse(cat("it needs the size ", to_string(size), ", which no earlier value has"));
}

Value* Trace::list_of(const Shape& sizes) {
  Values pieces;
  Ints numbers;
  for (const Expr size : sizes) {
    if (size.is_constant()) {
      numbers.push_back(size.offset());
      continue;
    }
    if (!numbers.empty()) pieces.push_back(ints(numbers));
    numbers.clear();
    pieces.push_back(list_of_one(size));
  }
  if (!numbers.empty() || pieces.empty()) pieces.push_back(ints(numbers));
  return pieces.size() == 1 ? pieces.front() : concat(pieces, 0);
}

// A 0 copies the input's axis, and one -1 stands for the rest. A size that must be computed may itself be 0, so then
// all are spelled out where the opset lets 0 mean 0.
void Trace::set_target(Node& reshape, const Shape& result) {
  const Shape input = fact(reshape.input(0)).shape.value_or(Shape());
  Shape sizes = result;
  std::vector<Expr*> open;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i].is_constant()) continue;
    if (i < input.size() && sizes[i] == input[i]) {
      sizes[i] = 0;
    } else {
      open.push_back(&sizes[i]);
    }
  }
  const auto is_derived = [](Expr size) { return has_trait(size, kDerived); };
  if (open.size() > 1 && reshape.opset() >= 14 && std::none_of(result.begin(), result.end(), is_derived)) {
    reshape.set_attribute({"allowzero", 1});
    return reshape.set_input(1, list_of(result));
  }
  const auto derived = std::find_if(open.begin(), open.end(), [&](const Expr* size) { return is_derived(*size); });
  if (!open.empty()) *(derived == open.end() ? open.back() : *derived) = -1;
  reshape.remove_attribute("allowzero");
  reshape.set_input(1, list_of(sizes));
}

Value* Trace::reshape_to(Value* data, const Shape& result) {
  Node& place = position();
  Node& made = Emitter::node(Op::Reshape, {data}, 1, {});
  set_position(made);
  set_target(made, result);
  set_position(place);
  facts_.infer(made);
  return made.output();
}

}  // namespace onnxc::core
