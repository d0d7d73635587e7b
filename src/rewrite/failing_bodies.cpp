#include "rewrite/failing_bodies.h"

#include <algorithm>

#include "check/check.h"
#include "ir/walk.h"
#include "shape/lattice.h"

namespace onnxc::core {
namespace {

bool is_about_to_go(const Node& node, const Facts& facts, const WillResolve& will_resolve) {
  for (const Graph* body = &node.graph(); will_resolve && body->owner(); body = body->parent()) {
    const Node& owner = *body->owner();
    const Ints other_way{body == owner.graph_attribute("then_branch") ? 0 : 1};
    if (owner.is(Op::If) && facts.of(owner.input(0)).constant_elements() == other_way && will_resolve(owner, facts))
      return true;
  }
  return false;
}

// Before opset 11, ONNX's inference wants both branches to give the same shapes, wherever it can see them.
bool has_unequal_branches_too_early(const Node& node, const Facts& facts) {
  const Graph *yes = node.graph_attribute("then_branch"), *no = node.graph_attribute("else_branch");
  if (!node.is(Op::If) || node.opset() >= 11 || !yes || !no) return false;
  for (int i = 0; i < yes->output_count(); ++i) {
    const std::optional<Shape>&a = facts.of(yes->output(i)).shape, &b = facts.of(no->output(i)).shape;
    if (a && b && proved_different(*a, *b)) return true;
  }
  return false;
}

// Some runtimes crop, but ONNX's inference refuses such a window as soon as it knows the shapes.
bool has_negative_pads(const Node& node) {
  const Attribute* pads = node.is(Op::Pad) || node.is(Op::Other) ? nullptr : node.attribute("pads");
  return pads && pads->kind == AttrKind::integers &&
         std::ranges::any_of(pads->integers(), [](int64_t amount) { return amount < 0; });
}

// Some runtimes read the largest number as "to the start" then. ONNX's inference finds nothing to take.
bool slices_backwards_to_the_end(const Node& node, const Facts& facts) {
  if (!node.is(Op::Slice) || !node.input(4)) return false;
  const Ints ends = facts.of(node.input(2)).constant_elements().value_or(Ints());
  const Ints steps = facts.of(node.input(4)).constant_elements().value_or(Ints());
  for (size_t i = 0; i < std::min(ends.size(), steps.size()); ++i) {
    if (steps[i] < 0 && (ends[i] == INT64_MAX || ends[i] == INT32_MAX)) return true;
  }
  return false;
}

std::vector<const Node*> failing_nodes(FactCache& cache, const WillResolve& will_resolve) {
  const Model& model = cache.model();
  std::vector<const Node*> failing;
  const auto add_failures = [&](const Values& defaults) {
    Facts facts(model, cache.options());
    for (const Value* input : defaults) facts.assume(input, fact_of_tensor(input->initializer()));
    facts.infer_model();
    for (const Contradiction& found : facts.contradictions()) {
      // A default decides no branch for good.
      const Facts& certain = defaults.empty() ? facts : cache.current();
      if ((found.conditional || !defaults.empty()) && !is_about_to_go(*found.node, certain, will_resolve))
        failing.push_back(found.node);
    }
    if (defaults.empty()) return;
    for_each_node(model.graph(), [&](const Node& node) {
      if (has_misfit_operands(node, facts)) failing.push_back(&node);
    });
  };
  if (model.graph().has_subgraphs()) {
    const Facts& facts = cache.current();
    // A sweep infers bodies twice and may find more, but what is frozen must not depend on the pass before.
    if (!facts.contradictions().empty()) add_failures({});
    for_each_node(model.graph(), [&](const Node& node) {
      const bool misfits =
          node.graph().owner() && has_misfit_operands(node, facts) && !is_about_to_go(node, facts, will_resolve);
      const bool differs = has_unequal_branches_too_early(node, facts) &&
                           !(will_resolve && facts.of(node.input(0)).constant_elements() && will_resolve(node, facts));
      const bool is_disputed = has_negative_pads(node) || slices_backwards_to_the_end(node, facts);
      if (misfits || differs || is_disputed || is_idle_loop_with_false_rows(node, facts)) failing.push_back(&node);
    });
  }
  if (const Values defaults = small_integer_defaults(model.graph()); !defaults.empty()) add_failures(defaults);
  return failing;
}

}  // namespace

bool is_idle_loop_with_false_rows(const Node& node, const Facts& facts) {
  const Graph* body = node.is(Op::Loop) ? node.graph_attribute("body") : nullptr;
  const auto stops = [&](int i) {
    const std::optional<Ints> numbers = facts.of(node.input(i)).constant_elements();
    return numbers && numbers->size() == 1 && numbers->front() <= 0;
  };
  if (!body || !(stops(0) || stops(1))) return false;
  for (int i = std::max(node.input_count() - 1, 1); i < body->output_count(); ++i) {
    const Type* row = body->port(i).declared_type();
    const Fact& fact = facts.of(body->output(i));
    if (row && (fact.shape ? !agrees(*row, fact) : row->dims.has_value())) return true;
  }
  return false;
}

Values small_integer_defaults(const Graph& graph) {
  Values inputs = graph.true_inputs();
  erase_if(inputs, [](const Value* input) {
    const Tensor& tensor = input->initializer();
    return !tensor || !is_integer(tensor.type()) || tensor.size() > kMaxTrackedElements;
  });
  return inputs;
}

void FrozenNodes::insert(const Node& node) {
  by_id_.resize(node.model().node_id_limit());
  by_id_[node.id()] = true;
}

FrozenNodes nodes_behind_failures(FactCache& cache, const WillResolve& will_resolve) {
  FrozenNodes frozen;
  std::vector<const Node*> pending = failing_nodes(cache, will_resolve);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (frozen.contains(node)) continue;
    frozen.insert(node);
    for (const Value* value : values_read_by(node)) {
      const Node* source = value->is_input() ? value->graph().owner() : value->producer();
      if (source) pending.push_back(source);
    }
    for (const Graph* body : node.subgraphs()) for_each_node(*body, [&](const Node& inner) { frozen.insert(inner); });
  }
  if (frozen.empty()) return frozen;
  // Unrolling, inlining or hoisting would copy them out of their bodies, unmarked.
  for_each_node(cache.model().graph(), [&](const Node& node) {
    if (frozen.contains(node) && node.graph().owner()) frozen.insert(*node.graph().owner());
  });
  return frozen;
}

}  // namespace onnxc::core
