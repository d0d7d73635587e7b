// Faults in the bodies of Loop and Scan.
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
