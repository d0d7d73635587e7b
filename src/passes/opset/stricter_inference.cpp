#include "passes/opset/stricter_inference.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "check/check.h"
#include "ir/clone.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "passes/inline.h"
#include "rewrite/failing_bodies.h"
#include "rewrite/repairs.h"
#include "shape/lattice.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

// The inferred size is not written instead, because ONNX's own inference may find yet another.
void forget_false_sizes(DeclarationPtr& declared, const Fact& fact, bool is_near_failure) {
  if (!declared || !declared->type || !declared->type->dims) return;
  Type type = *declared->type;
  if (!fact.shape || (is_near_failure && fact.shape->size() != type.dims->size())) {
    // Nothing is known of what a failing node gives, and ONNX's inference may find another rank after it.
    type.dims.reset();
    if (is_near_failure) declared = declare(std::move(type), declared);
    return;
  }
  std::vector<Dim>& dims = *type.dims;
  bool is_false = dims.size() != fact.shape->size();
  if (is_false) dims = std::vector<Dim>(fact.shape->size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const std::optional<int64_t> size = (*fact.shape)[axis].constant();
    is_false |= size && dims[axis].size.value_or(-1) >= 0 && dims[axis].size != size;
  }
  if (!is_false) return;
  // It describes some other tensor, so its other numbers are worth nothing either.
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis].size != (*fact.shape)[axis].constant()) dims[axis].size.reset();
  }
  declared = declare(std::move(type), declared);
}

// A runtime shares buffers between values whose sizes have one name, and new nodes may bring such a pair together.
void forget_names_of_fixed_sizes(DeclarationPtr& declared, const Fact& fact) {
  if (!declared || !declared->type || !declared->type->dims || fact.rank() != std::ssize(*declared->type->dims)) return;
  Type type = *declared->type;
  bool is_named = false;
  for (size_t axis = 0; axis < type.dims->size(); ++axis) {
    if ((*fact.shape)[axis].is_constant()) is_named |= std::exchange((*type.dims)[axis].name, {}).has_value();
  }
  if (is_named) declared = declare(std::move(type), declared);
}

// Inference reads only constants, and does not look through an Identity.
void hide_axes(Node& node) {
  const Schema* schema = schema_of(node);
  if (!schema || !schema->input(1) || schema->input(1)->name != "axes" || !node.input(1) ||
      !node.input(1)->is_constant())
    return;
  node.set_input(1, node.graph().insert_before(node, Op::Identity, {node.input(1)}).output());
}

void widen_data(Node& prelu, Facts& facts) {
  Emitter emitter(prelu);
  // One step for the rank, and one for the sizes.
  for (int step = 0; step < 2; ++step) {
    Value* wide = widened_prelu_data(emitter, prelu, facts);
    if (!wide) return;
    prelu.set_input(0, wide);
    facts.infer(*wide->producer());
  }
}

// Only a call tells whether the PRelu of a function widens its data.
bool widens_data_in_a_function(const Model& model) {
  bool has_prelu = false, widens = false;
  for (const Function* function : model.functions())
    for_each_node(*function->body, [&](const Node& node) { has_prelu |= node.is(Op::PRelu) && node.opset() >= 7; });
  if (!has_prelu) return false;
  const std::unique_ptr<Model> flat = clone_model(model);
  inline_functions(*flat, [](const Function&) { return true; });
  Facts facts(*flat);
  facts.infer_model();
  for_each_node(flat->graph(), [&](const Node& node) { widens |= node.is(Op::PRelu) && widens_its_data(node, facts); });
  return widens;
}

// Such a node fails wherever it is reached, and from opset 14 on it would stop the whole model from loading.
void refuse_misfit_batch_norms(const Model& model) {
  std::vector<const Node*> norms;
  for_each_node(model.graph(), [&](const Node& node) {
    if (node.is(Op::BatchNormalization)) norms.push_back(&node);
  });
  if (norms.empty()) return;
  Facts facts(model);
  for (const Value* input : small_integer_defaults(model.graph()))
    facts.assume(input, fact_of_tensor(input->initializer()));
  facts.infer_model();
  for (const Node* norm : norms) {
    if (std::ranges::count(facts.contradictions(), norm, &Contradiction::node) > 0 ||
        has_misfit_operands(*norm, facts)) {
      throw Error(diagnose(*norm, cat("BatchNormalization has no form in opset ", norm->opset(),
                                      ": its parameters do not fit its channels, which is checked on loading there")));
    }
  }
}

}  // namespace

void prepare_for_stricter_inference(Model& model, int source, std::vector<Diagnostic>& warnings) {
  if (widens_data_in_a_function(model)) {
    inline_functions(model, [](const Function&) { return true; });
    warnings.push_back(
        diagnose(model, "functions were inlined, to widen the data of a PRelu to its slope", Severity::warning));
  }
  if (source < 14 && model.graph().opset() >= 14) refuse_misfit_batch_norms(model);
  Facts facts(model);
  facts.infer_model();
  std::unordered_set<const Node*> failing;
  for (const Contradiction& contradiction : facts.contradictions()) {
    if (!contradiction.conditional) continue;
    const Node& node = *contradiction.node;
    if (source < 11 && node.opset() >= 11 && is_reduction(node.op()) && node.attribute("axes")) {
      throw Error(diagnose(node, cat(node.op_type(), " has no form in opset ", node.opset(),
                                     ": its axes do not fit its data, which is checked on loading there")));
    }
    failing.insert(&node);
  }
  for_each_graph(model.graph(), [&](Graph& graph) {
    const bool fails = std::ranges::any_of(failing, [&](const Node* node) { return &node->graph() == &graph; });
    for (Node& node : graph.nodes()) {
      if (failing.contains(&node)) hide_axes(node);
      if (node.is(Op::PRelu) && node.opset() >= 7) widen_data(node, facts);
      for (Value* output : node.outputs()) {
        if (output) forget_false_sizes(output->declared, facts.of(output), fails);
      }
    }
    if (graph.owner() && is_idle_loop_with_false_rows(*graph.owner(), facts)) return;
    for (Value* input : graph.owner() ? graph.inputs() : Values()) {
      forget_false_sizes(input->declared, facts.of(input), /*is_near_failure=*/false);
      forget_names_of_fixed_sizes(input->declared, facts.of(input));
    }
    // What a Loop stacks after no trips has the shape that its body declares, so there a name has a meaning.
    const bool keeps_names = !graph.owner() || graph.owner()->is(Op::Loop);
    for (int i = 0; i < graph.output_count(); ++i) {
      forget_false_sizes(graph.port(i).declared, facts.of(graph.output(i)), fails);
      if (!keeps_names) forget_names_of_fixed_sizes(graph.port(i).declared, facts.of(graph.output(i)));
    }
  });
}

}  // namespace onnxc::core
