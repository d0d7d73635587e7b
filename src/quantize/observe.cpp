#include "quantize/observe.h"

#include <set>
#include <utility>

#include "ir/walk.h"
#include "ops/emitter.h"

namespace onnxc::core::quantize {
namespace {

// Before it, Identity takes no sequence, and a branch needs one to hand on a sequence unchanged.
constexpr int kSequenceIdentityOpset = 14;

DeclarationPtr float_sequence() {
  return declare(Type::container(TypeKind::sequence, Type::tensor(ElemType::float32)));
}

// `sequence`, which `graph` can read, with what `value` holds appended each time that it is computed inside `graph`.
Value* append_within(Graph& graph, Value* sequence, Value* value) {
  if (&value->graph() == &graph) return Emitter(graph.return_node()).emit(Op::SequenceInsert, {sequence, value});
  Node& holder = *value->graph().owner()->anchor_in(graph);
  if (holder.is(Op::If)) {
    for (Graph* branch : holder.subgraphs()) {
      Value* result = branch->encloses(value->graph()) ? append_within(*branch, sequence, value) : sequence;
      branch->add_output(result, {{}, float_sequence()});
    }
    return holder.add_output();
  }
  // The sequence becomes the Loop's last carried value. Its results list those before the stacked ones.
  Graph& body = *holder.subgraphs().front();
  const int carried = static_cast<int>(body.inputs().size()) - 2;
  holder.set_input(2 + carried, sequence);
  body.insert_output(1 + carried, append_within(body, body.add_input({}, float_sequence()), value),
                     {{}, float_sequence()});
  while (holder.output_count() < body.output_count() - 2) holder.add_omitted_output();
  Values results = holder.outputs();
  Node& loop = graph.insert_before(holder, Op::Loop, holder.inputs(), std::ssize(results) + 1, holder.attributes());
  for (int i = 0; i < std::ssize(results); ++i) {
    if (!results[i]) continue;
    Value* successor = loop.output(i < carried ? i : i + 1);
    successor->name = std::exchange(results[i]->name, {});
    results[i]->replace_uses_with(successor);
  }
  holder.erase();
  return loop.output(carried);
}

}  // namespace

bool is_observable(const Graph& graph) {
  const Node* owner = graph.owner();
  if (!owner) return true;
  return (owner->is(Op::If) || owner->is(Op::Loop)) && graph.opset() >= kSequenceIdentityOpset &&
         is_observable(owner->graph());
}

void expose(Model& model, const std::vector<std::string>& names) {
  Graph& graph = model.graph();
  std::set<std::string> wanted(names.begin(), names.end());
  for (int i = 0; i < graph.output_count(); ++i) wanted.erase(graph.port(i).name);
  for (const Value* input : graph.inputs()) wanted.erase(input->name);
  // Reaching into a Loop replaces its results, so the values are listed again after that.
  while (!wanted.empty()) {
    const size_t before = wanted.size();
    for (Value* value : values_defined_under(graph)) {
      if (wanted.erase(value->name) == 0) continue;
      if (&value->graph() == &graph) {
        graph.add_output(value, {value->name, declare(Type::tensor(ElemType::float32))});
        continue;
      }
      Value* empty = Emitter(*graph.first_node()).emit(Op::SequenceEmpty, {});
      const std::string name = std::exchange(value->name, {});
      graph.add_output(append_within(graph, empty, value), {name, float_sequence()});
      break;
    }
    if (wanted.size() == before) break;
  }
}

}  // namespace onnxc::core::quantize
