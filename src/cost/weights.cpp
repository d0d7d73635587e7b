#include "cost/weights.h"

#include "ir/walk.h"

namespace onnxc::core {

bool is_weight(const Value& value) {
  return value.sparse_initializer() ? !value.is_input() : static_cast<bool>(value.constant());
}

Values weights_read_by(const Node& node) {
  Values read = node.inputs();
  for (const Graph* graph : graphs_run_by(node)) {
    for (const Node& inner : graph->nodes()) read.insert(read.end(), inner.inputs().begin(), inner.inputs().end());
    read.insert(read.end(), graph->outputs().begin(), graph->outputs().end());
  }
  erase_if(read, [](const Value* value) { return !value || !(value->is_initializer() || is_weight(*value)); });
  return read;
}

int64_t weight_bytes(const Value& weight) {
  if (const SparseTensor* sparse = weight.sparse_initializer()) {
    return (sparse->values ? sparse->values.byte_size() : 0) + (sparse->indices ? sparse->indices.byte_size() : 0);
  }
  return (weight.is_initializer() ? weight.initializer() : weight.constant()).byte_size();
}

}  // namespace onnxc::core
