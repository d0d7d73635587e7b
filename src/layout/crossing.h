// Crossing: one way in which a node, or one carried value of a loop, can run in other layouts.
//
// As in an Einsum, each axis of each tensor involved has a label. An order of the labels then gives every one of those
// tensors its permutation, whatever their ranks. Labels are numbered so that the ascending order is the node as
// written.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "layout/axes.h"
#include "layout/costs.h"
#include "target/target.h"

namespace onnxc::core::layout {

// One operand or result that takes part.
struct Terminal {
  Value* value;
  Node* reader;  // Null for a result. The results of a body are operands of its return node.
  int input;
  Axes labels;  // Ascending. Axes that share one must stay together.
  // It is aligned with the last axes of the result, so may need new axes of size 1.
  bool is_broadcast = false;
};

using Offer = std::optional<Price>;
constexpr Offer kRefused = std::nullopt;
inline Offer free_if(bool possible) { return possible ? Offer(Price()) : kRefused; }

struct Crossing {
  Node* node;
  int label_count;
  std::vector<Terminal> terminals;
  // What running in an order costs the node itself. Without it, all orders are free.
  std::function<Offer(const Axes& order)> price;
  Price price_of_change;  // Added for any order but the ascending one.
  // Edits the node for an order other than the ascending one. Its terminals have their new layouts by then.
  std::function<void(const Axes& order)> rewrite;

  Axes all_labels() const { return axis_range(0, label_count); }
  void reads(Node& reader, int input, Axes labels) {
    terminals.push_back({reader.input(input), &reader, input, std::move(labels)});
  }
  void gives(Value* value, Axes labels) {
    if (value) terminals.push_back({value, nullptr, 0, std::move(labels)});
  }
};

// Every crossing of `node`; none if it needs its tensors as they are. With `exact`, only those that keep every bit.
std::vector<Crossing> crossings_of(Node& node, const Facts& facts, Costs& costs, const Target& target, bool exact);

}  // namespace onnxc::core::layout
