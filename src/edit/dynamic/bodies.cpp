// Walks a graph in order, repairing and proving each node, and carries freed axes into and out of If, Loop and Scan.
#include <algorithm>

#include "edit/dynamic/proof.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A value that a Loop or a Scan passes from one iteration to the next.
struct CarriedState {
  int operand;  // Of the node; the same number serves for the body's input.
  int returned, result;
};

std::vector<CarriedState> carried_states(const Node& node, const Graph& body) {
  const bool is_loop = node.is(Op::Loop);
  const int64_t end = node.input_count() - (is_loop ? 0 : node.int_attribute("num_scan_inputs", 0));
  std::vector<CarriedState> states;
  for (int i = is_loop ? 2 : 0; i < std::min<int64_t>(end, std::ssize(body.inputs())); ++i)
    states.push_back({i, is_loop ? i - 1 : i, is_loop ? i - 2 : i});
  return states;
}

// The freed axes of two values that stand for each other must be the same ones.
void require_same_freed_axes(const Trace& trace, const Value* a, const Value* b) {
  if (!trace.has_freed(trace.sizes_in(a)) && !trace.has_freed(trace.sizes_in(b))) return;
  const std::optional<int> rank = trace.fact(a).rank();
  if (!rank || rank != trace.fact(b).rank())
    trace.refuse(cat(quote(a->name), " and ", quote(b->name), " are not known to have the same axes"));
  for (int axis = 0; axis < *rank; ++axis) {
    if (trace.is_freed((*trace.fact(a).shape)[axis])) trace.require_matching(a, axis, b, axis);
    if (trace.is_freed((*trace.fact(b).shape)[axis])) trace.require_matching(b, axis, a, axis);
  }
}

// A state that starts with a size of 1 and leaves the body with a freed size must start with that size too.
bool widen_initial_state(Trace& trace, Node& node, int operand, const Value* returned) {
  const std::optional<Shape> first = trace.fact(node.input(operand)).shape, next = trace.fact(returned).shape;
  if (!first || !next || first->size() != next->size()) return false;
  Shape target(first->size(), 1);
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const Expr size = (*next)[axis];
    if ((*first)[axis] == 1 && trace.is_freed(size) && trace.former(size) == 1) target[axis] = size;
  }
  if (!trace.has_freed(target)) return false;
  node.set_input(operand, trace.emit(Op::Expand, {node.input(operand), trace.list_of(target)}));
  return true;
}

void prove_scanned_inputs(Trace& trace, const Node& scan, const Graph& body, int first) {
  const Ints axes = scan.ints_attribute("scan_input_axes");
  AxisProof proof(trace, scan);
  std::vector<InputAxis> steps;
  for (int i = first; i < std::min<int64_t>(scan.input_count(), std::ssize(body.inputs())); ++i) {
    steps.push_back({i, i - first < std::ssize(axes) ? static_cast<int>(axes[i - first]) : 0});
    proof.combined(steps.back());
    trace.inherit_factors(scan.input(i), body.inputs()[i]);
  }
  proof.paired(steps, false);
}

void repair_iterations(Trace& trace, Node& node, Graph& body) {
  const std::vector<CarriedState> states = carried_states(node, body);
  if (node.is(Op::Scan)) prove_scanned_inputs(trace, node, body, static_cast<int>(states.size()));
  for (bool widened = true; widened;) {
    trace.infer_bodies(node);
    for (const CarriedState& state : states)
      trace.assume_steady(body.inputs()[state.operand], node.input(state.operand));
    repair_graph(trace, body);
    trace.set_position(node);
    widened = false;
    for (const CarriedState& state : states)
      widened = widen_initial_state(trace, node, state.operand, body.output(state.returned)) || widened;
  }
  for (const CarriedState& state : states) {
    require_same_freed_axes(trace, node.input(state.operand), body.inputs()[state.operand]);
    require_same_freed_axes(trace, node.input(state.operand), body.output(state.returned));
  }
  const int skipped = node.is(Op::Loop) ? 1 : 0;
  for (int i = 0; i < node.output_count(); ++i) trace.inherit_factors(body.output(i + skipped), node.output(i));
}

void repair_branches(Trace& trace, Node& node, const std::vector<Graph*>& branches) {
  trace.infer_bodies(node);
  for (Graph* branch : branches) repair_graph(trace, *branch);
  trace.set_position(node);
  for (int i = 0; i < node.output_count(); ++i) {
    require_same_freed_axes(trace, branches.front()->output(i), branches.back()->output(i));
    trace.inherit_factors(branches.front()->output(i), node.output(i));
  }
}

void repair_control_flow(Trace& trace, Node& node) {
  const std::vector<Graph*> bodies = node.subgraphs();
  if (node.is(Op::If)) {
    repair_branches(trace, node, bodies);
  } else if (node.is(Op::Loop) || (node.is(Op::Scan) && node.opset() >= 9)) {
    repair_iterations(trace, node, *bodies.front());
  } else {
    trace.refuse("nothing is known of what its body does at another size");
  }
  Values deciding;
  if (!node.is(Op::Scan)) deciding = {node.input(0)};
  if (node.is(Op::Loop)) deciding.insert(deciding.end(), {node.input(1), bodies.front()->output(0)});
  for (const Value* value : deciding) {
    if (trace.has_freed(trace.fact(value).shape)) trace.refuse(cat(quote(value->name), " must stay a single value"));
  }
}

struct FoldedParameter {
  Node* node;
  int input;
  Value *computed, *constant;
};

// Exporters often compute axes and positions from constants. The repairs and the proof read only real constants.
void fold_parameters(Trace& trace, Node& node, std::vector<FoldedParameter>& folded) {
  for (int i = 1; i < node.input_count(); ++i) {
    const Fact& fact = trace.fact(node.input(i));
    const std::optional<Ints> numbers = is_integer(fact.elem) ? fact.constant_elements() : std::nullopt;
    if (!numbers || node.input(i)->is_constant()) continue;
    Value* constant = trace.constant(Tensor::from_ints(fact.elem, *fact.constant_shape(), *numbers));
    folded.push_back({&node, i, node.input(i), constant});
    node.set_input(i, constant);
  }
}

// A constant would tell a runtime more than it knew before, such as that a branch which is never taken must fail.
void restore_parameters(const std::vector<FoldedParameter>& folded) {
  for (const auto& [node, input, computed, constant] : folded) {
    if (node->input(input) == constant) node->set_input(input, computed);
  }
}

}  // namespace

void repair_graph(Trace& trace, Graph& graph) {
  for (Value* input : graph.inputs()) trace.note_sizes(input);
  std::vector<FoldedParameter> folded;
  for (Node& node : graph.nodes()) {
    trace.set_position(node);
    const bool is_affected = trace.reads_freed(node);
    if (is_affected && node.has_subgraphs()) {
      repair_control_flow(trace, node);
    } else if (is_affected) {
      fold_parameters(trace, node, folded);
      repair_reshape(trace, node);
      repair_sizes(trace, node);
      repair_positions(trace, node);
      repair_operands(trace, node);
      repair_stacking(trace, node);
      prove_inputs(trace, node);
    }
    prove_scaling(trace, node);
    trace.advance(node, is_affected);
    if (is_affected) prove_results(trace, node);
  }
  restore_parameters(folded);
  for (const Value* returned : graph.outputs()) {
    if (!returned->producer() || !trace.has_batch(trace.fact(returned).elements)) continue;
    throw Hindrance{returned->producer(), "its result is returned, and would depend on the number of samples"};
  }
}

}  // namespace onnxc::core
