#include "passes/body_constants.h"

#include "ir/walk.h"

namespace onnxc::core {
namespace {

// What may hold sizes, axes or scales stays outside. ONNX's inference reads a body's own constants, and could then
// refuse a body that never runs.
bool is_weight(const Value& value) {
  constexpr int64_t kLongestList = 16;
  const Tensor& tensor = value.initializer();
  if (!tensor || value.is_input() || tensor.type() == ElemType::int64 || tensor.type() == ElemType::int32) return false;
  return tensor.size() > kLongestList;
}

Graph& innermost_graph_around_readers(const Value& value) {
  Graph* home = nullptr;
  for (const Use& use : value.uses()) {
    if (use.user().is(Op::Return)) return value.graph();
    Graph& graph = use.user().graph();
    home = home ? &common_graph(*home, graph) : &graph;
  }
  return home ? *home : value.graph();
}

}  // namespace

void localize_returned_constants(Model& model) {
  constexpr int64_t kMaxCopiedBytes = 256;
  for (Graph* root : model.roots()) {
    for_each_graph(*root, [](Graph& graph) {
      Node& front = graph.first_node() ? *graph.first_node() : graph.return_node();
      for (int i = 0; graph.owner() && i < graph.output_count(); ++i) {
        const Value* result = graph.output(i);
        const Tensor tensor = result ? result->constant() : Tensor();
        if (!tensor || (tensor.byte_size() > kMaxCopiedBytes && result->use_count() > 1)) continue;
        if (graph.opset() < 9 && !is_float(tensor.type())) continue;  // Constant held only floats then.

        const Tensor unlabelled(tensor.type(), tensor.dims(), tensor.storage());
        graph.set_output(i, graph.insert_before(front, Op::Constant, {}, 1, {{"value", unlabelled}}).output());
        graph.output(i)->name = graph.port(i).name;
      }
    });
    root->remove_unused_initializers();
  }
}

void localize_weights(Model& model) {
  Graph& root = model.graph();
  // Before IR version 4 an initializer must be an input too, which would change a body's signature.
  if (!root.has_subgraphs() || model.ir_version < 4) return;
  for (Value* value : root.initializers()) {
    if (!is_weight(*value)) continue;
    Graph& home = innermost_graph_around_readers(*value);
    if (&home != &root) value->replace_uses_with(home.add_initializer(value->name, value->initializer()));
  }
  root.remove_unused_initializers();
}

}  // namespace onnxc::core
