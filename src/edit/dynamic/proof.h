// The proof that a node is right at any value of the freed dimensions.
//
// Each operator has a rule that accounts for the axes of its inputs. A freed axis that no rule accounts for is an
// hindrance, and so is any operator without a rule. A dimension that was 1 shows nothing about how its positions would
// combine, so it must be a batch: every node must treat its samples separately.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "edit/dynamic/trace.h"

namespace onnxc::core {

struct InputAxis {
  int input, axis;  // A negative axis counts from the back. One that the input does not have is ignored.
};

class AxisProof {
 public:
  AxisProof(Trace& trace, const Node& node) : trace(trace), node(node) {}

  int rank(int input) const { return trace.fact(node.input(input)).rank().value_or(0); }
  std::optional<Expr> size(InputAxis place) const;
  bool is_freed(InputAxis place) const;

  // The operator treats each position along the axis separately.
  void separate(InputAxis place);
  // The same for all axes of `input` that no earlier call accounted for.
  void separate_rest(int input);
  // The operator combines positions along the axis, in a way that is defined for any size.
  void combined(InputAxis place);
  void combined_from(int input, int first_axis);
  // The operator reads or writes along the axis at `positions`.
  void indexed(InputAxis place, const Value* positions);
  // The operator pairs up the positions of these axes, and treats each pair separately.
  void paired(const std::vector<InputAxis>& places, bool broadcasts);
  // Pairs the axes of `inputs` from the back, as broadcasting does, but for the last `skipped` of each.
  void broadcast(const std::vector<int>& inputs, int skipped = 0);
  // Refuses if the axis is freed, and `what` the node does to it.
  void forbid(InputAxis place, std::string_view what) const;

  // Refuses unless every freed axis is accounted for.
  void finish() const;

  Trace& trace;
  const Node& node;

 private:
  int axis_of(InputAxis place) const { return place.axis < 0 ? place.axis + rank(place.input) : place.axis; }
  std::set<std::pair<int, int>> accounted_;
};

// Applies the rule of the node's operator. False if there is none.
bool account_for_axes(AxisProof& proof);

// Refuses a node that divides a sum along a freed axis by the number of terms that it used to have.
void prove_scaling(Trace& trace, const Node& node);
// Before and after the node is inferred. Both throw Hindrance.
void prove_inputs(Trace& trace, const Node& node);
void prove_results(const Trace& trace, const Node& node);

}  // namespace onnxc::core
