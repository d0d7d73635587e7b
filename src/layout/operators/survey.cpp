#include "layout/operators/survey.h"

#include <algorithm>

#include "ops/emitter.h"
#include "ops/schema.h"

namespace onnxc::core::layout {

int Survey::rank(const Value* value) const {
  const Fact& fact = facts.of(value);
  const int found = fact.is_tensor() ? fact.rank().value_or(-1) : -1;
  return found <= kMaxRank ? found : -1;
}

std::optional<int64_t> Survey::list_length(const Value* list) const {
  return rank(list) == 1 ? shape(list)[0].constant() : std::nullopt;
}

bool Survey::may_round() const {
  const ElemType elem = type(node.input(0));
  return !exact || is_integer(elem) || elem == ElemType::boolean;
}

bool Survey::has_dequantized_input() const {
  return std::any_of(node.inputs().begin(), node.inputs().end(), [](const Value* input) {
    if (input && input->producer_if(Op::Transpose)) input = input->producer()->input(0);
    return input && input->producer_if(Op::DequantizeLinear);
  });
}

Price Survey::helpers_for(std::initializer_list<int> inputs) const {
  const auto is_computed = [&](int i) { return node.input(i) && !node.input(i)->constant(); };
  return helper_node() * static_cast<int>(std::count_if(inputs.begin(), inputs.end(), is_computed));
}

Crossing& Survey::add_same_axes(int inputs) {
  Crossing& crossing = add(rank(node.input(0)));
  for (int i = 0; i < inputs; ++i) crossing.reads(node, i, crossing.all_labels());
  for (Value* output : node.outputs()) crossing.gives(output, crossing.all_labels());
  return crossing;
}

void Survey::broadcast(Crossing& crossing, int input) const {
  const int count = crossing.label_count, own = rank(node.input(input));
  if (own < 0 || own > count) return crossing.reads(node, input, crossing.all_labels());  // Which does not fit.
  if (shape(node.input(input)) == Shape(own, 1)) return;
  crossing.reads(node, input, axis_range(count - own, count));
  crossing.terminals.back().is_broadcast = own < count;
}

Ints renumbered(Ints axes, const Axes& order) {
  for (int64_t& axis : axes) axis = position_of(order, axis < 0 ? axis + length_of(order) : axis);
  return axes;
}

void renumber_axes(Node& node, int input, ElemType type, const Axes& order) {
  Emitter emitter(node);
  if (const Tensor axes = node.input(input)->constant()) {
    node.set_input(input, emitter.constant(Tensor::from_ints(type, axes.dims(), renumbered(axes.to_ints(), order))));
    return;
  }
  Value* table = emitter.constant(Tensor::from_ints(type, {length_of(order)}, to_ints(inverse(order))));
  node.set_input(input, emitter.gather(table, node.input(input), 0));
}

Ints list_positions(int runs, const Axes& order) {
  Ints positions;
  for (int run = 0; run < runs; ++run) {
    for (const char8_t axis : order) positions.push_back(run * length_of(order) + axis);
  }
  return positions;
}

void reorder_list(Node& node, int input, int runs, const Axes& order) {
  Emitter emitter(node);
  const Ints positions = list_positions(runs, order);
  const Tensor list = node.input(input)->constant();
  if (!list) return node.set_input(input, emitter.gather(node.input(input), emitter.ints(positions), 0));
  const Axes picks = to_axes(positions);
  node.set_input(
      input, emitter.constant(is_float(list.type())
                                  ? Tensor::from_doubles(list.type(), list.dims(), permuted(list.to_doubles(), picks))
                                  : Tensor::from_ints(list.type(), list.dims(), permuted(list.to_ints(), picks))));
}

void set_list(Node& node, int input, const std::string& name, const Ints& list) {
  if (schema_of(node)->attribute(name)) return node.set_attribute({name, list});
  node.set_input(input, Emitter(node).ints(list));
}

DeclarationPtr permuted_declaration(const DeclarationPtr& declared, const Axes& permutation) {
  if (!declared || !declared->type || !declared->type->dims) return declared;
  Type type = *declared->type;
  if (type.dims->size() == permutation.size()) {
    type.dims = permuted(*type.dims, permutation);
  } else {
    type.dims.reset();
  }
  return declare(std::move(type), declared);
}

}  // namespace onnxc::core::layout
