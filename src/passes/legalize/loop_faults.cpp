// Faults in the bodies of Loop and Scan.
#include <algorithm>

#include "ops/attributes.h"
#include "passes/legalize/faults.h"

namespace onnxc::core {
namespace {

// The positions of the body's stacked outputs that a node or another output also reads.
Ints shared_stacked_outputs(const Node& scan) {
  const Graph* body = scan.graph_attribute("body");
  const int64_t states = scan.input_count() - int_attribute(scan, "num_scan_inputs");
  Ints shared;
  for (int i = 0; body && i < body->output_count(); ++i) {
    if (i >= states && body->output(i)->use_count() > 1) shared.push_back(i);
  }
  return shared;
}

// Sound: Identity copies.
void copy_stacked_outputs(Lowering& cx) {
  Graph& body = *cx.subject().graph_attribute("body");
  for (const int64_t position : shared_stacked_outputs(cx.subject())) {
    const int i = static_cast<int>(position);
    body.set_output(i, body.append(Op::Identity, {body.output(i)}).output());
  }
}

// The positions of the model's outputs that are the final values of what `loop` carries.
Ints returned_carried_values(const Node& loop) {
  Ints positions;
  if (&loop.graph() != &loop.model().graph()) return positions;
  for (int i = 0; i < loop.input_count() - 2 && i < loop.output_count(); ++i) {
    if (!loop.output(i)) continue;
    for (const Use& use : loop.output(i)->uses()) {
      if (&use.user() == &loop.graph().return_node()) positions.push_back(use.index());
    }
  }
  std::ranges::sort(positions);
  return positions;
}

// Sound: Identity copies.
void copy_returned_values(Lowering& cx) {
  Graph& graph = cx.subject().graph();
  for (const int64_t position : returned_carried_values(cx.subject())) {
    const int i = static_cast<int>(position);
    graph.set_output(i, graph.append(Op::Identity, {graph.output(i)}).output());
  }
}

bool joins_carried_list(const Node& concat, const FactOf&) {
  const Value* list = concat.input(0);
  return list->is_input() && list->graph().owner() && list->graph().owner()->is(Op::Loop);
}

}  // namespace

std::vector<Fault> loop_faults() {
  return {
      {"stacked-output-read-in-body",
       "a Scan whose body also reads a value that it stacks",
       Symptom::refusal,
       InGroup::never,
       {Op::Scan},
       [](const Node& scan, const FactOf&) { return scan.opset() >= 9 && !shared_stacked_outputs(scan).empty(); },
       copy_stacked_outputs},
      {"carried-value-as-output",
       "a Loop whose carried value is an output of the model",
       Symptom::refusal,
       InGroup::if_introduced,
       {Op::Loop},
       [](const Node& loop, const FactOf&) { return !returned_carried_values(loop).empty(); },
       copy_returned_values},
      {"list-joined-in-loop",
       "a Loop whose body joins a sequence that it carries",
       Symptom::refusal,
       InGroup::never,
       {Op::ConcatFromSequence},
       joins_carried_list,
       [](Lowering&) { refuse("the Loop was not unrolled, which 'onnxc opt' does if it has a few trips"); }},
  };
}

}  // namespace onnxc::core
