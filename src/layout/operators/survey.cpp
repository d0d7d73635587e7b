#include "layout/operators/survey.h"

#include <algorithm>

#include "layout/edits.h"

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

void Survey::add_named_axes(int input) {
  const std::optional<Ints> axes = constant_ints(node.input(input));
  const ElemType elem = type(node.input(input));
  if (!is_integer(elem) || (axes && !normalize_axes(*axes, std::max(rank(node.input(0)), 0)))) return;
  Crossing& crossing = add_same_axes();
  crossing.price_of_change = helpers_for({input});
  crossing.rewrite = [&edited = node, input, elem](const Axes& order) { renumber_axes(edited, input, elem, order); };
}

void Survey::broadcast(Crossing& crossing, int input) const {
  const int count = crossing.label_count, own = rank(node.input(input));
  if (own < 0 || own > count) return crossing.reads(node, input, crossing.all_labels());  // Which does not fit.
  if (shape(node.input(input)) == Shape(own, 1)) return;
  crossing.reads(node, input, axis_range(count - own, count));
  crossing.terminals.back().is_broadcast = own < count;
}

}  // namespace onnxc::core::layout
