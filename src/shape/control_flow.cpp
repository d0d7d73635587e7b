// Shape rules for If, Loop and Scan.
#include <algorithm>

#include "shape/inference.h"
#include "shape/lattice.h"
#include "shape/rules.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// Each level of loops multiplies the passes over the innermost body, so deeper ones get one pass that assumes nothing.
constexpr int kMaxIteratedDepth = 3;
constexpr int kMaxPasses = 4;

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
};

// `inputs_for` gives the body's inputs for a state. The body's first results are the next state.
Iterated iterate(ShapeContext& cx, const Graph& body, FactList state,
                 const std::function<FactList(FactList)>& inputs_for) {
  Inference& inference = cx.inference();
  Iterated iterated{cx.algebra().mark(), std::move(state), {}};
  const size_t known = inference.contradictions().size();
  const int passes = ++inference.loop_depth > kMaxIteratedDepth ? 1 : kMaxPasses;
  for (int pass = 1; pass <= passes; ++pass) {
    for (Fact& fact : iterated.state) fact = pass == passes ? type_only(fact) : std::move(fact);
    inference.contradictions().resize(known);
    iterated.results = inference.infer_body(body, inputs_for(iterated.state));
    iterated.results.resize(std::max(iterated.results.size(), iterated.state.size()));
    bool stable = true;
    for (size_t i = 0; i < iterated.state.size(); ++i) {
      Fact wider = join_facts(cx.algebra(), iterated.state[i], iterated.results[i], {.widen_since = iterated.mark});
      stable = stable && same_facts(wider, iterated.state[i]);
      iterated.state[i] = std::move(wider);
    }
    if (stable) break;
  }
  --inference.loop_depth;
  return iterated;
}

// The state after `trips` iterations. A size that grows by the same amount in each is known exactly.
Fact final_state(ShapeContext& cx, const Iterated& iterated, size_t i, const Fact& initial, Expr trips) {
  const Fact& state = iterated.state[i];
  const Fact& next = iterated.results[i];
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

// The iteration number or the condition, which ONNX Runtime passes as a list of one if the body declares it so.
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

void loop(ShapeContext& cx) {
  const Graph* body = body_of(cx, "body");
  if (!body) return;
  const int carried = std::max(cx.input_count() - 2, 0);
  FactList initial{loop_scalar(*body, 1, ElemType::boolean, 1)};
  for (int i = 0; i < carried; ++i) initial.push_back(cx.in(i + 2));
  // The condition is state too, but is true whenever the body runs.
  initial[0].elements.reset();
  const Iterated iterated = iterate(cx, *body, initial, [&](FactList inputs) {
    if (inputs[0].shape && product(*inputs[0].shape) == 1) inputs[0].elements = Exprs{1};
    const int64_t limit = bounds(cx.scalar(0).value_or(INT64_MAX)).high;
    const Expr iteration = cx.algebra().new_symbol({0, std::max<int64_t>(limit, 2) - 1});
    inputs.insert(inputs.begin(), loop_scalar(*body, 0, ElemType::int64, iteration));
    return inputs;
  });
  const Expr trips = trip_count(cx, iterated.results[0]);
  for (int i = 0; i < carried; ++i) cx.out(i) = final_state(cx, iterated, i + 1, initial[i + 1], trips);
  for (int i = carried; i + 1 < std::ssize(iterated.results); ++i) {
    Fact each = forget_since(cx.algebra(), iterated.results[i + 1], iterated.mark);
    cx.set_type(each.elem, i);
    if (!each.shape) continue;
    // After no trips, ONNX Runtime gives 0 for each size that is not a number.
    for (Expr& dim : *each.shape) dim = dim.is_constant() || bounds(trips).low >= 1 ? dim : cx.unknown();
    cx.set_shape(joined_dims({trips}, *each.shape), i);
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
  const int64_t scanned = cx.int_attribute("num_scan_inputs", 0);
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
