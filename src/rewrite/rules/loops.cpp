// Loop, and what Scan shares with it.
#include <algorithm>
#include <unordered_set>

#include "ir/walk.h"
#include "ops/traits.h"
#include "rewrite/bodies.h"
#include "rewrite/match.h"
#include "rewrite/rules/subjects.h"

namespace onnxc::core {
namespace {

// A Loop's operands are the trip count, the condition and the carried values; its body gets the index in place of the
// count, and returns the condition, the carried values and the rows to stack.
constexpr int kFirstCarried = 2;

struct LoopParts {
  Graph* body;
  int carried;
};

std::optional<LoopParts> parts_of(const Node& loop) {
  Graph* body = loop.graph_attribute("body");
  const int carried = loop.input_count() - kFirstCarried;
  const bool fits = body && carried >= 0 && std::ssize(body->inputs()) == loop.input_count() &&
                    body->output_count() == loop.output_count() + 1 && carried <= loop.output_count();
  return fits ? std::optional(LoopParts{body, carried}) : std::nullopt;
}

std::optional<bool> enters(const Node& loop) {
  const std::optional<double> condition = loop.input(1) ? constant_scalar(loop.input(1)) : 1.0;
  return condition ? std::optional(*condition != 0) : std::nullopt;
}

std::optional<int64_t> trip_count(const Node& loop, const Graph& body) {
  const std::optional<Ints> limit = constant_ints(loop.input(0));
  const std::optional<double> again = constant_scalar(body.output(0));
  if (enters(loop) == false || (limit && limit->size() == 1 && limit->front() <= 0)) return 0;
  if (!enters(loop) || !limit || limit->size() != 1) return std::nullopt;
  if (limit->front() == 1 || (again == 0.0 && loop.input(1))) return 1;
  return body.output(0) == body.inputs()[1] || again == 1.0 ? std::optional(limit->front()) : std::nullopt;
}

// Whether unrolling would leave only constants to fold.
bool reads_only_constants(const Rewriter& rw, const Node& loop) {
  const Values read = values_read_by(loop);
  return is_deterministic(loop) && std::all_of(read.begin(), read.end(), [&](const Value* value) {
           return value->constant() || rw.producer(value, Op::SequenceEmpty);
         });
}

// A body may declare its index and condition as scalars or as lists of one.
Value* loop_constant(Rewriter& rw, const Value* input, ElemType type, int64_t number) {
  const Type* declared = input->declared_type();
  const bool is_list = declared && declared->dims && declared->dims->size() == 1;
  return rw.constant(Tensor::from_ints(type, is_list ? Ints{1} : Ints(), {&number, 1}));
}

// a Loop of no trips -> its initial values; of one trip, or of a few on constants alone -> its body, repeated
// Sound: the number of trips is proved. The shape of an empty stack is the runtime's guess, so that case is left.
bool unroll_loops(Rewriter& rw, Node& loop) {
  constexpr int64_t kMaxUnrolledNodes = 256;
  const std::optional<LoopParts> parts = parts_of(loop);
  const std::optional<int64_t> trips = parts ? trip_count(loop, *parts->body) : std::nullopt;
  if (!trips) return false;
  const auto [body, carried] = *parts;
  const bool is_unwanted =
      rw.target().prefers("unroll-loops") || rw.target().primary().support(Op::Loop, loop.opset()) == Support::none;
  const bool is_short = *trips <= kMaxUnrolledNodes / (body->node_count() + 1);
  if (*trips > 1 && !(is_short && (is_unwanted || reads_only_constants(rw, loop)))) return false;
  const auto is_read = [](const Value* value) { return value && !value->is_unused(); };
  if (*trips == 0 && std::any_of(loop.outputs().begin() + carried, loop.outputs().end(), is_read)) {
    return rw.decline("the shape of an empty stacked output is up to the runtime");
  }
  Values state(loop.inputs().begin() + kFirstCarried, loop.inputs().end());
  std::vector<Values> rows(loop.output_count() - carried);
  for (int64_t trip = 0; trip < *trips; ++trip) {
    state.insert(state.begin(), {loop_constant(rw, body->inputs()[0], ElemType::int64, trip),
                                 loop_constant(rw, body->inputs()[1], ElemType::boolean, 1)});
    const Values results = inline_body(rw, *body, state);
    state.assign(results.begin() + 1, results.begin() + 1 + carried);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(rw.unsqueeze(results[1 + carried + i], {0}));
  }
  for (const Values& stack : rows) state.push_back(stack.empty() ? nullptr : rw.concat(stack, 0));
  rw.replace(loop, state);
  const Values released = values_read_by(loop);
  body->clear();
  return rw.restructured(loop, released);
}

// ConcatFromSequence(new_axis = 1) of a list that a Loop starts empty and appends to once a trip -> a stacked output
// Sound: both stack the items along a new axis, which a Transpose puts in place. With no trips, or items that differ in
// shape, the original fails.
bool stack_appended_lists(Rewriter& rw, Node& concat) {
  Node* loop = rw.sole_producer(concat.input(0), Op::Loop);
  const std::optional<LoopParts> parts = loop ? parts_of(*loop) : std::nullopt;
  const int slot = concat.input(0)->output_index();
  if (!parts || slot >= parts->carried || !rw.producer(loop->input(kFirstCarried + slot), Op::SequenceEmpty) ||
      !flag_attribute(concat, "new_axis"))
    return false;
  const Value *list = parts->body->inputs()[kFirstCarried + slot], *longer = parts->body->output(slot + 1);
  const Node* append = rw.sole_producer(longer, Op::SequenceInsert);
  if (!append || append->input(0) != list || append->input(2) || list->use_count() > 1) return false;
  const std::optional<int> item_rank = rw.rank(append->input(1));
  const int64_t written = int_attribute(concat, "axis");
  const std::optional<int> axis = written == 0 ? 0 : item_rank ? normalize_axis(written, *item_rank + 1) : std::nullopt;
  if (!axis) return false;
  const bool needs_it = rw.target().is_one_runtime() && !runs(rw.target().support(Op::SequenceInsert, rw.opset()));
  if (*axis != 0 && !needs_it) return rw.decline("the stacked output would need a Transpose");
  parts->body->add_output(append->input(1));
  Value* stacked = loop->add_output();
  rw.restructured(*loop, {});
  if (*axis == 0) return rw.replace(concat, stacked);
  Ints order = iota(*item_rank, 1);
  order.insert(order.begin() + *axis, 0);
  return rw.replace(concat, rw.transpose(stacked, order));
}

// The carried values that the condition, a result that is read, or a node with effects depends on.
std::vector<bool> live_carried_values(const Node& loop, const LoopParts& parts) {
  const Graph& body = *parts.body;
  std::vector<bool> live(parts.carried);
  std::unordered_set<const Value*> seen;
  Values pending{body.output(0)};
  for (int i = 0; i < loop.output_count(); ++i) {
    if (!loop.output(i) || loop.output(i)->is_unused()) continue;
    pending.push_back(body.output(i + 1));
    if (i < parts.carried) live[i] = true;
  }
  for (const Node& node : body.nodes()) {
    if (is_deterministic(node)) continue;
    const Values read = values_read_by(node);
    pending.insert(pending.end(), read.begin(), read.end());
  }
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (&value->graph() != &body || !seen.insert(value).second) continue;
    const Values read = value->producer() ? values_read_by(*value->producer()) : Values();
    pending.insert(pending.end(), read.begin(), read.end());
    const auto slot =
        value->is_input() ? std::find(body.inputs().begin(), body.inputs().end(), value) - body.inputs().begin() : 0;
    if (slot < kFirstCarried) continue;
    live[slot - kFirstCarried] = true;
    pending.push_back(body.output(static_cast<int>(slot) - 1));
  }
  return live;
}

// a carried value that never changes -> its initial value; one that no result depends on, or an unread stack -> removed
// Sound: by induction over the trips.
bool prune_loop_values(Rewriter& rw, Node& loop) {
  const std::optional<LoopParts> parts = parts_of(loop);
  if (!parts) return false;
  Graph& body = *parts->body;
  const std::vector<bool> live = live_carried_values(loop, *parts);
  Values released;
  for (int i = loop.output_count() - 1; i >= 0; --i) {
    Value *result = loop.output(i), *next = body.output(i + 1);
    Value* initial = i < parts->carried ? loop.input(kFirstCarried + i) : nullptr;
    Value* current = initial ? body.inputs()[kFirstCarried + i] : nullptr;
    const bool invariant = initial && (next == current || next == initial);
    if (!invariant && (initial ? live[i] : result && !result->is_unused())) continue;
    if (invariant && result && !result->is_unused()) released.push_back(result);
    if (invariant && result) rw.replace(result, initial);
    if (loop.output_count() == 1) break;
    released.insert(released.end(), {next, initial});
    loop.remove_output(i);
    body.remove_output(i + 1);
    if (!initial) continue;
    // What still reads a dead value is dead too, and goes with the next sweep of the body.
    current->replace_uses_with(initial);
    body.remove_input(kFirstCarried + i);
    Values inputs = loop.inputs();
    inputs.erase(inputs.begin() + kFirstCarried + i);
    loop.set_inputs(std::move(inputs));
  }
  return !released.empty() && rw.restructured(loop, released);
}

// Whether the node succeeds on every input, judged by its operands alone, since it did not run in the original.
bool cannot_fail(const Rewriter& rw, const Node& node) {
  const Value* first = node.input(0);
  if (is_unary_elementwise(node.op()))
    return rw.type(first) != ElemType::string && rw.type(first) != ElemType::undefined;
  if (node.is(Op::Shape) || node.is(Op::Size)) return true;
  const std::optional<int> rank = first ? rw.rank(first) : std::nullopt;
  if (!rank) return false;
  if (node.is(Op::Transpose)) return op::Transpose(node).permutation(rank).has_value();
  if (node.is(Op::Unsqueeze)) {
    const std::optional<Ints> axes = op::Squeeze(node).axes();
    return axes && normalize_axes(*axes, *rank + static_cast<int>(axes->size()));
  }
  const auto& other = node.input_count() == 2 && node.input(1) ? rw.shape(node.input(1)) : std::nullopt;
  if (!other) return false;
  const Shape& shape = *rw.shape(first);
  if (node.is(Op::MatMul)) return *rank >= 1 && other->size() == 2 && shape.back() == other->front();
  if (!is_broadcasting(node.op()) || (!is_float(rw.type(first)) && (node.is(Op::Div) || node.is(Op::Mod))))
    return false;
  const auto compatible = [](Expr a, Expr b) { return a == b || a == 1 || b == 1; };
  return std::equal(shape.rbegin(), shape.rbegin() + std::min(std::ssize(shape), std::ssize(*other)), other->rbegin(),
                    compatible);
}

// a node of a loop body that reads only outer values -> before the loop
// Sound: it gives the same result on every trip. If the loop may not run, the node must be one that cannot fail.
bool hoist_invariants(Rewriter& rw, Node& loop) {
  Graph* body = loop.graph_attribute("body");
  if (!body) return false;
  const bool runs =
      loop.is(Op::Loop) && enters(loop) == true && (!loop.input(0) || constant_scalar(loop.input(0)) >= 1.0);
  bool changed = false;
  for (Node& node : body->nodes()) {
    const auto is_outer = [&](const Value* input) { return !input || &input->graph() != body; };
    if (node.has_subgraphs() || !std::all_of(node.inputs().begin(), node.inputs().end(), is_outer)) continue;
    if (!is_deterministic(node) || !Rewriter::is_well_formed(node) || node.is(Op::DequantizeLinear) ||
        node.is(Op::Identity))
      continue;
    if (!runs && !cannot_fail(rw, node)) continue;
    // A new node, so that no fact that held only inside the body comes along.
    rw.replace(node, rw.rebuild(node, node.inputs()).outputs());
    node.erase();
    changed = true;
  }
  return changed;
}

// a stacked output of a Scan that nobody reads -> removed
// Sound: nothing else depends on it.
bool prune_scan_outputs(Rewriter& rw, Node& scan) {
  Graph* body = scan.graph_attribute("body");
  const int64_t states = scan.input_count() - int_attribute(scan, "num_scan_inputs");
  if (scan.opset() < 9 || !body || body->output_count() != scan.output_count() || states < 0) return false;
  Values released;
  for (int i = scan.output_count() - 1; i >= states && scan.output_count() > 1; --i) {
    if (scan.output(i) && !scan.output(i)->is_unused()) continue;
    for (const char* name : {"scan_output_axes", "scan_output_directions"}) {
      Ints list = scan.ints_attribute(name);
      if (i - states >= std::ssize(list)) continue;
      list.erase(list.begin() + (i - states));
      list.empty() ? scan.remove_attribute(name) : scan.set_attribute({name, std::move(list)});
    }
    released.push_back(body->output(i));
    scan.remove_output(i);
    body->remove_output(i);
  }
  return !released.empty() && rw.restructured(scan, released);
}

}  // namespace

Rules rules_for_loops() {
  return {
      {"unroll-loops",
       "Replaces a Loop of no trips or one, or a short one on constants, by its body",
       Exactness::bitwise,
       {Op::Loop},
       unroll_loops},
      {"stack-appended-lists",
       "Turns a list that a Loop appends to, and that is then stacked, into a stacked output",
       Exactness::bitwise,
       {Op::ConcatFromSequence},
       stack_appended_lists},
      {"prune-loop-values",
       "Removes carried values that never change or are never needed, and unread stacked outputs",
       Exactness::bitwise,
       {Op::Loop},
       prune_loop_values},
      {"hoist-invariants",
       "Computes before a Loop or Scan what is the same on every trip",
       Exactness::bitwise,
       {Op::Loop, Op::Scan},
       hoist_invariants},
      {"prune-scan-outputs",
       "Removes stacked outputs of a Scan that nothing reads",
       Exactness::bitwise,
       {Op::Scan},
       prune_scan_outputs},
  };
}

}  // namespace onnxc::core
