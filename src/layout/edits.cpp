#include "layout/edits.h"

#include "ops/emitter.h"
#include "ops/schema.h"

namespace onnxc::core::layout {

std::function<void(const Axes& order)> axis_renumbering(Node& node, int axis) {
  return [&node, axis](const Axes& order) { node.set_attribute({"axis", position_of(order, axis)}); };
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
