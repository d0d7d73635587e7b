#include "transform/returned_constants.h"

#include "ir/walk.h"

namespace onnxc::core {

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

}  // namespace onnxc::core
