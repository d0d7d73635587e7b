// Shape rules for If, Loop and Scan.
#include <algorithm>

#include "shape/inference.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// A loop whose state changes shape needs several passes over its body, and nested ones multiply them. Deeper loops than
// this may therefore get a single pass that assumes nothing.
constexpr int kMaxIteratedDepth = 3;
constexpr int kMaxPasses = 4;
constexpr int kMaxFollowedTrips = 8;

using FactList = std::vector<Fact>;

const Graph* body_of(const ShapeContext& cx, std::string_view name) { return cx.node().graph_attribute(name); }

void branch(ShapeContext& cx) {
  const Graph* yes = body_of(cx, "then_branch");
  const Graph* no = body_of(cx, "else_branch");
  if (!yes || !no) return;
  const FactList a = cx.inference().infer_body(*yes, {}), b = cx.inference().infer_body(*no, {});
  const Expr condition = cx.scalar(0).value_or(-1);
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    cx.out(static_cast<int>(i)) = condition == 1 ? a[i] : condition == 0 ? b[i] : join_facts(cx.algebra(), a[i], b[i]);
  }
}

// What holds in every iteration. Symbols made since `mark` are valid for one iteration only.
struct Iterated {
  uint32_t mark;
  FactList state, results;
  FactList first_results;  // What the first iteration makes of the initial state, which may be more precise.
};

// `inputs_for` gives the body's inputs for a state. The body's first results are the next state.
Iterated iterate(ShapeContext& cx, const Graph& body, FactList state,
                 const std::function<FactList(FactList)>& inputs_for) {
  Inference& inference = cx.inference();
  Iterated iterated{cx.algebra().mark(), std::move(state), {}, {}};
  const size_t known = inference.contradictions().size();
  const bool shallow = ++inference.loop_depth <= kMaxIteratedDepth;
  const int repeating = inference.repeating_loops;
  // The first trip fails at these nodes, though the wider facts of later passes no longer show it.
  std::vector<Contradiction> on_first_trip;
  for (int pass = 1, passes = kMaxPasses; pass <= passes; ++pass) {
    if (!shallow && !inference.can_afford_repeats()) passes = pass;
    for (Fact& fact : iterated.state) fact = pass == passes ? type_only(fact) : std::move(fact);
    inference.contradictions().resize(known);
    inference.repeating_loops = repeating + (pass > 1 ? 1 : 0);
    iterated.results = inference.infer_body(body, inputs_for(iterated.state));
    iterated.results.resize(std::max(iterated.results.size(), iterated.state.size()));
    if (pass == 1) iterated.first_results = iterated.results;
    for (size_t i = known; pass == 1 && i < inference.contradictions().size(); ++i) {
      const Contradiction& found = inference.contradictions()[i];
      if (&found.node->graph() == &body) on_first_trip.push_back(found);
    }
    bool stable = true;
    for (size_t i = 0; i < iterated.state.size(); ++i) {
      Fact wider = join_facts(cx.algebra(), iterated.state[i], iterated.results[i], {.widen_since = iterated.mark});
      stable = stable && same_facts(wider, iterated.state[i]);
      iterated.state[i] = std::move(wider);
    }
    if (stable) break;
  }
  inference.contradictions().insert(inference.contradictions().end(), on_first_trip.begin(), on_first_trip.end());
  inference.repeating_loops = repeating;
  --inference.loop_depth;
  return iterated;
}

// The state after `trips` iterations. A size that grows by the same amount in each is known exactly.
Fact final_state(ShapeContext& cx, const Iterated& iterated, size_t i, const Fact& initial, Expr trips) {
  const Fact& state = iterated.state[i];
  const Fact& next = iterated.results[i];
  if (state.kind == TypeKind::optional && next.kind != state.kind) return type_only(next);
  Fact result =
      forget_since(cx.algebra(), bounds(trips).low >= 1 && next.kind == state.kind ? next : state, iterated.mark);
  const auto extrapolate = [&](Expr& size, Expr first, Expr before, Expr after) {
    const Expr growth = after - before;
    if (!has_symbol_since(growth, iterated.mark) && bounds(growth).low >= 0) size = first + trips * growth;
  };
  if (result.shape && initial.shape && state.shape && next.shape) {
    for (size_t axis = 0; axis < state.shape->size(); ++axis) {
      extrapolate((*result.shape)[axis], (*initial.shape)[axis], (*state.shape)[axis], (*next.shape)[axis]);
    }
  }
  if (result.length && initial.length && state.length && next.length) {
    extrapolate(*result.length, *initial.length, *state.length, *next.length);
  }
  return result;
}

// The iteration number or the condition, which some runtimes pass as a list of one if the body declares it so.
Fact loop_scalar(const Graph& body, size_t i, ElemType type, Expr value) {
  const Type* declared = i < body.inputs().size() ? body.inputs()[i]->declared_type() : nullptr;
  Fact fact = Fact::tensor(type, declared && declared->dims && !declared->dims->empty() ? Shape{1} : Shape{});
  fact.elements = Exprs{value};
  return fact;
}

Expr trip_count(ShapeContext& cx, const Fact& next_condition) {
  const std::optional<Expr> limit = cx.scalar(0), first = cx.has(1) ? cx.scalar(1) : 1;
  if (first == 0) return 0;
  // Exporters write a `while` as a loop of INT64_MAX trips.
  const bool limited = limit && bounds(*limit).low <= kMaxDimension;
  if (limited && first == 1 && next_condition.elements == Exprs{1}) return maximum(*limit, 0);
  const bool starts = first == 1 && (!cx.has(0) || (limit && bounds(*limit).low >= 1));
  return cx.unknown({starts ? 1 : 0, limited ? bounds(*limit).high : INT64_MAX});
}

// The body's inputs in one iteration. The condition is state too, but is true whenever the body runs.
FactList loop_inputs(const Graph& body, Expr iteration, FactList state) {
  if (state[0].shape && product(*state[0].shape) == 1) state[0].elements = Exprs{1};
  state.insert(state.begin(), loop_scalar(body, 0, ElemType::int64, iteration));
  return state;
}

bool is_vague(const Fact& fact, uint32_t mark) {
  if (!fact.is_tensor()) return !fact.items;
  return !fact.shape || std::ranges::any_of(*fact.shape, [&](Expr dim) { return has_symbol_since(dim, mark); });
}

// The body's results in each of the first `count` iterations; fewer if it finds a contradiction. The facts that this
// leaves in the body hold for one iteration only.
std::vector<FactList> follow_trips(Inference& inference, const Graph& body, FactList state, int64_t count) {
  const size_t known = inference.contradictions().size(), carried = state.size();
  std::vector<FactList> trips;
  for (int64_t trip = 0; trip < count; ++trip) {
    state = inference.infer_body(body, loop_inputs(body, trip, std::move(state)));
    if (inference.contradictions().size() > known || state.size() < carried) break;
    trips.push_back(state);
    state.resize(carried);
  }
  inference.contradictions().resize(known);
  return trips;
}

// `first` is the result of the first iteration, if that was followed: all must have one shape to be stacked.
Fact stacked_result(ShapeContext& cx, const Fact& each, const Fact* first, const Type* declared, Expr trips) {
  if (!each.shape) return Fact::tensor(each.elem);
  Shape dims = *each.shape;
  const bool runs = bounds(trips).low >= 1;
  // After no trips, some runtimes give the shape that the body declares, with 0 for each size that is not a number.
  const std::vector<Dim>* written = declared && declared->dims ? &*declared->dims : nullptr;
  if (!runs && written && written->size() != dims.size()) return Fact::tensor(each.elem);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Expr size =
        first && first->rank() == each.rank() ? more_useful(dims[axis], (*first->shape)[axis]) : dims[axis];
    const bool stays =
        runs || (size.is_constant() && (written ? (*written)[axis].size == size.constant() : size == dims[axis]));
    dims[axis] = stays ? size : cx.unknown();
  }
  return Fact::tensor(each.elem, joined_dims({trips}, dims));
}

void loop(ShapeContext& cx) {
  const Graph* body = body_of(cx, "body");
  if (!body) return;
  Inference& inference = cx.inference();
  const int carried = std::max(cx.input_count() - 2, 0);
  FactList initial{loop_scalar(*body, 1, ElemType::boolean, 1)};
  for (int i = 0; i < carried; ++i) initial.push_back(cx.in(i + 2));
  initial[0].elements.reset();
  const auto any_iteration = [&](FactList state) {
    const int64_t limit = bounds(cx.scalar(0).value_or(INT64_MAX)).high;
    return loop_inputs(*body, cx.algebra().new_symbol({0, std::max<int64_t>(limit, 2) - 1}), std::move(state));
  };
  const Iterated iterated = iterate(cx, *body, initial, any_iteration);
  const Expr trips = trip_count(cx, iterated.results[0]);

  // Where what holds in all iterations says too little, the first one or all of a few may say more.
  const auto vague = [&](const Fact& fact) { return is_vague(fact, iterated.mark); };
  const auto stacked = iterated.results.begin() + carried + 1;
  const bool few =
      trips.is_constant() && trips.offset() <= kMaxFollowedTrips && std::ranges::any_of(iterated.state, vague);
  const int64_t count = few ? trips.offset() : std::any_of(stacked, iterated.results.end(), vague) ? 1 : 0;
  std::vector<FactList> followed;
  if (count > 0 && inference.loop_depth == 0) {
    inference.loop_depth = kMaxIteratedDepth;
    ++inference.repeating_loops;
    followed = follow_trips(inference, *body, initial, count);
    --inference.repeating_loops;
    inference.loop_depth = 1;
    inference.infer_body(*body, any_iteration(iterated.state));
    inference.loop_depth = 0;
  }

  const bool followed_all = !followed.empty() && trips == std::ssize(followed);
  for (int i = 0; i < carried; ++i) {
    cx.out(i) = followed_all ? followed.back()[i + 1] : final_state(cx, iterated, i + 1, initial[i + 1], trips);
  }
  for (int i = carried + 1; i < std::ssize(iterated.results); ++i) {
    const Fact each = forget_since(cx.algebra(), iterated.results[i], iterated.mark);
    const Fact* first = followed.empty() ? nullptr : &followed[0][i];
    cx.out(i - 1) = stacked_result(cx, each, first, body->port(i).declared_type(), trips);
  }
}

// Removes an axis from a fact, and returns its size.
std::optional<Expr> take_axis(ShapeContext& cx, Fact& fact, int64_t written) {
  fact = Fact::tensor(fact.elem, fact.shape);
  if (!fact.shape) return std::nullopt;
  const auto position = fact.shape->begin() + cx.axis(written, fact.shape->size());
  const Expr size = *position;
  fact.shape->erase(position);
  return size;
}

void put_axis(ShapeContext& cx, Fact& fact, int64_t written, Expr size) {
  fact = Fact::tensor(fact.elem, fact.shape);
  if (fact.shape) fact.shape->insert(fact.shape->begin() + cx.axis(written, fact.shape->size() + 1), size);
}

void scan(ShapeContext& cx) {
  const Graph* body = body_of(cx, "body");
  // In opset 8 the first input holds the lengths of the sequences, and all others have a batch axis in front.
  const bool batched = cx.opset() < 9;
  FactList initial;
  for (int i = batched ? 1 : 0; i < cx.input_count(); ++i) initial.push_back(cx.in(i));
  const int64_t scanned = cx.int_attribute("num_scan_inputs");
  if (!body || scanned < 1 || scanned > std::ssize(initial)) return;
  Expr batch = cx.unknown(), steps = cx.unknown();
  for (Fact& fact : initial) batch = batched ? take_axis(cx, fact, 0).value_or(batch) : batch;
  FactList slices(initial.end() - scanned, initial.end());
  initial.resize(initial.size() - scanned);
  const auto axis_in = [](const Ints& axes, size_t i) { return i < axes.size() ? axes[i] : 0; };
  const Ints input_axes = cx.ints_attribute("scan_input_axes"), output_axes = cx.ints_attribute("scan_output_axes");
  for (size_t i = 0; i < slices.size(); ++i) {
    const std::optional<Expr> length = take_axis(cx, slices[i], axis_in(input_axes, i));
    if (length) steps = i == 0 ? *length : cx.require_equal(*length, steps, "the scanned axes to have one size");
  }
  const Iterated iterated = iterate(cx, *body, initial, [&](FactList inputs) {
    inputs.insert(inputs.end(), slices.begin(), slices.end());
    return inputs;
  });
  for (size_t i = 0; i < iterated.results.size(); ++i) {
    Fact& result = cx.out(static_cast<int>(i));
    if (i < initial.size()) {
      for (const Fact* next : {&iterated.first_results[i], &iterated.results[i]}) {
        if (next->shape && initial[i].shape && proved_different(*next->shape, *initial[i].shape))
          cx.fail(cat("the body of Scan turns a state of ", to_string(initial[i]), " into ", to_string(*next)),
                  "a state must keep its shape");
      }
      result = final_state(cx, iterated, i, initial[i], steps);
    } else {
      result = forget_since(cx.algebra(), iterated.results[i], iterated.mark);
      put_axis(cx, result, axis_in(output_axes, i - initial.size()), steps);
    }
    if (batched) put_axis(cx, result, 0, batch);
  }
}

}  // namespace

void add_control_flow_shapes(ShapeRules& rules) {
  rules.add(Op::If, branch);
  rules.add(Op::Loop, loop);
  rules.add(Op::Scan, scan);
}

}  // namespace onnxc::core
