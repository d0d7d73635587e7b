// Survey: what the entries of the operator table work with.
//
// An entry need not check the ranks of its terminals: a crossing whose labels do not fit them is dropped afterwards.
#pragma once

#include <deque>

#include "layout/crossing.h"
#include "ops/views.h"

namespace onnxc::core::layout {

struct Survey {
  Node& node;
  const Facts& facts;
  Costs& costs;
  const Target& target;
  bool exact;
  std::deque<Crossing> found;

  // Negative if it is unknown or too high, or the value is no tensor.
  int rank(const Value* value) const;
  const Shape& shape(const Value* value) const { return *facts.of(value).shape; }
  ElemType type(const Value* value) const { return facts.of(value).elem; }
  // The length of a list, if it is a number.
  std::optional<int64_t> list_length(const Value* list) const;
  // Whether sums and functions of the first input may come out with other last bits.
  bool may_round() const;
  bool has_dequantized_input() const;

  Price helper_node() const { return {costs.of_node(node.graph()), 0, 1}; }
  // A helper node for each of these inputs that is present and no constant.
  Price helpers_for(std::initializer_list<int> inputs) const;
  Price extra_pass(const Value* value) const { return {costs.of_copy(value, node.graph())}; }

  Crossing& add(int label_count) { return found.emplace_back(Crossing{&node, label_count}); }
  // The first `inputs` inputs and all outputs have the same axes.
  Crossing& add_same_axes(int inputs = 1);
  // As add_same_axes(), for a node whose `input` names axes, perhaps only at run time.
  void add_named_axes(int input);
  // The input is broadcast against a tensor that has all the labels.
  void broadcast(Crossing& crossing, int input) const;
};

// Whether the labels from `first` on stay where they are.
inline bool keeps_tail(const Axes& order, int first) {
  const Axes tail = axis_range(first, length_of(order));
  return run_of(order, order.size() - tail.size()) == tail;
}

}  // namespace onnxc::core::layout
