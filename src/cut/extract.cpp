// Finds the nodes between values, and the values that a cut crosses.
#include "cut/extract.h"

#include <algorithm>
#include <set>

#include "cut/lookup.h"
#include "ir/locate.h"
#include "ir/walk.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using ValueSet = std::unordered_set<const Value*>;

bool reads_any(const Node& node, const ValueSet& values) {
  const Values read = values_read_by(node);
  return std::any_of(read.begin(), read.end(), [&](const Value* value) { return values.contains(value); });
}

// `values`, and the results of `nodes` that depend on them.
ValueSet with_dependents(ValueSet values, const std::vector<Node*>& nodes) {
  for (const Node* node : nodes) {
    if (reads_any(*node, values)) values.insert(node->outputs().begin(), node->outputs().end());
  }
  return values;
}

// What the nodes with results in `after` read from `before`, each once.
Values crossing_values(const std::vector<Node*>& nodes, const ValueSet& before, const ValueSet& after) {
  Values crossing;
  ValueSet seen;
  for (const Node* node : nodes) {
    const auto is_after = [&](const Value* result) { return result && after.contains(result); };
    if (std::none_of(node->outputs().begin(), node->outputs().end(), is_after)) continue;
    for (Value* read : values_read_by(*node)) {
      if (before.contains(read) && !after.contains(read) && seen.insert(read).second) crossing.push_back(read);
    }
  }
  return crossing;
}

[[noreturn]] void fail_on_missing_inputs(const View& view, const ValueSet& given, const Values& missing) {
  Diagnostic problem = diagnose(view.graph->model(),
                                cat("the given inputs do not suffice: the outputs also need ", list_names(missing)));
  const ValueSet unavailable = with_dependents({missing.begin(), missing.end()}, view.nodes);
  const Values crossing = crossing_values(view.nodes, unavailable, with_dependents(given, view.nodes));
  if (!crossing.empty() && crossing != missing) {
    problem.notes.push_back(cat("the other values that cross this cut are ", list_names(crossing)));
  }
  throw Error(problem);
}

std::set<std::string> operators_run_by(const Node& node) {
  std::set<std::string> operators{std::string(node.op_type()), qualified_op_type(node)};
  for (const Graph* graph : graphs_run_by(node)) {
    for (const Node& inner : graph->nodes()) operators.insert({std::string(inner.op_type()), qualified_op_type(inner)});
  }
  return operators;
}

ValueSet results_of_operators(const Graph& graph, const std::vector<Node*>& nodes,
                              const std::vector<std::string>& operators) {
  ValueSet results;
  std::set<std::string> present;
  for (const Node* node : nodes) {
    std::set<std::string> run = operators_run_by(*node);
    if (std::any_of(operators.begin(), operators.end(), [&](const std::string& name) { return run.contains(name); })) {
      results.insert(node->outputs().begin(), node->outputs().end());
    }
    present.merge(run);
  }
  for (const std::string& name : operators) {
    if (present.contains(name)) continue;
    throw Error(diagnose(graph.model(), cat("no output depends on a node of operator ", quote(name),
                                            suggest(name, {present.begin(), present.end()}))));
  }
  return results;
}

}  // namespace

View view_between(Graph& graph, const std::optional<Values>& inputs, const Values& outputs) {
  const ValueSet given = inputs ? ValueSet(inputs->begin(), inputs->end()) : ValueSet();
  View view = view_of_nodes(graph, nodes_needed_for(graph, outputs, given));
  view.outputs.clear();
  for (Value* output : outputs) add_output(view, output);
  if (!inputs) {
    const ValueSet needed(view.inputs.begin(), view.inputs.end());
    view.inputs = graph.inputs();
    erase_if(view.inputs, [&](const Value* input) { return !needed.contains(input); });
    return view;
  }
  Values missing = view.inputs;
  erase_if(missing, [&](const Value* input) { return given.contains(input) || input->is_initializer(); });
  if (!missing.empty()) fail_on_missing_inputs(view, given, missing);
  view.inputs = *inputs;
  erase_if(view.initializers, [&](const Value* weight) { return given.contains(weight) && is_weight(*weight); });
  for (Value* input : view.inputs) {
    const bool is_held =
        std::find(view.initializers.begin(), view.initializers.end(), input) != view.initializers.end();
    if (input->is_initializer() && !is_weight(*input) && !is_held) view.initializers.push_back(input);
  }
  return view;
}

Values outputs_before(const Graph& graph, const std::vector<std::string>& operators) {
  const std::vector<Node*> nodes = nodes_needed_for(graph, graph.outputs());
  const ValueSet tail = with_dependents(results_of_operators(graph, nodes, operators), nodes);
  // Whoever takes over the tail has the inputs already, and constants are no results.
  const Values inputs = graph.true_inputs();
  ValueSet computed = with_dependents({inputs.begin(), inputs.end()}, nodes);
  for (const Value* input : inputs) computed.erase(input);

  Values outputs = graph.outputs();
  erase_if(outputs, [&](const Value* output) { return tail.contains(output); });
  for (const Value* output : outputs) computed.erase(output);
  const Values crossing = crossing_values(nodes, computed, tail);
  outputs.insert(outputs.end(), crossing.begin(), crossing.end());
  if (outputs.empty())
    throw Error(diagnose(graph.model(), cat("nothing is computed before ", join(operators, " or "))));
  return outputs;
}

}  // namespace onnxc::core
