// What is known of the freed dimensions, and how to compute them at run time.
#include "edit/dynamic/trace.h"

#include <algorithm>

#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {

Trace::Trace(const Model& model, const std::vector<FreedAxis>& axes)
    : Emitter(model.graph().return_node()), facts_(model) {
  for (const FreedAxis& freed : axes) {
    const std::optional<Shape>& shape = fact(freed.input).shape;
    const Atom* symbol = shape ? as_atom((*shape)[freed.axis], AtomKind::symbol) : nullptr;
    if (!symbol) continue;
    former_sizes_.emplace_back(symbol, freed.size);
    other_sizes_.emplace_back(symbol, 101 * freed.size + 1);
  }
}

Node& Trace::node(Op op, Values inputs, int outputs, Attributes attributes) {
  Node& made = Emitter::node(op, std::move(inputs), outputs, std::move(attributes));
  facts_.infer(made);
  return made;
}

void Trace::advance(const Node& node) {
  // Bodies and their owners were inferred once before their repairs, and inference would keep what it found then.
  for (const Value* result : node.outputs()) {
    if (result && (node.has_subgraphs() || node.graph().owner())) facts_.assume(result, Fact());
  }
  facts_.infer(node);
  const Values read = values_read_by(node);
  const auto reads = [&](const auto& test) { return std::any_of(read.begin(), read.end(), test); };
  const bool reads_freed = reads([&](const Value* value) { return has_freed(fact(value).shape); });
  const bool reads_lost = reads([&](const Value* value) { return is_lost(value); });
  for (Value* result : node.outputs()) {
    if (!result) continue;
    const std::optional<Shape>& shape = fact(result).shape;
    const bool is_vague =
        !shape || std::any_of(shape->begin(), shape->end(), [](Expr e) { return has_trait(e, kDerived); });
    if (is_vague &&
        (reads_lost || (reads_freed && !has_freed(shape) && (!shape || node.is(Op::Other) || node.has_subgraphs())))) {
      lost_.insert(result);
    }
    inherit_factors(node, result);
    note_sizes(result);
  }
}

void Trace::assume_steady(const Value* state, const Value* initial) {
  facts_.assume(state, Fact::tensor(fact(initial).elem, fact(initial).shape));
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

// An axis that keeps its size is taken to keep its order too.
void Trace::inherit_factors(const Node& node, const Value* result) {
  const std::optional<Shape>& shape = fact(result).shape;
  for (const Value* input : node.inputs()) {
    const auto known = factors_.find(input);
    if (!shape || known == factors_.end()) continue;
    for (const auto& [size, parts] : known->second) {
      if (std::find(shape->begin(), shape->end(), size) != shape->end()) set_factors(result, size, parts);
    }
  }
}

void Trace::set_factors(const Value* value, Expr size, Factors factors) {
  auto& known = factors_[value];
  const auto has_size = [&](const auto& entry) { return entry.first == size; };
  if (std::none_of(known.begin(), known.end(), has_size)) known.emplace_back(size, std::move(factors));
}

Factors Trace::factors(const Value* value, int axis) const {
  const Expr size = (*fact(value).shape)[axis];
  if (const auto known = factors_.find(value); known != factors_.end()) {
    for (const auto& [merged, parts] : known->second) {
      if (merged == size) return parts;
    }
  }
  // A multiple that no Reshape made comes from Concat or Tile, which repeat the whole axis.
  const int64_t copies = as_linear(size).coefficient;
  if (copies > 1 && size.offset() == 0) return {copies, floor_div(size, copies)};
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
