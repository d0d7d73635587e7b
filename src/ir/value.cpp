// Value: constants and rewiring.
#include "ir/graph.h"
#include "ir/model.h"

namespace onnxc::core {
namespace {

Tensor tensor_of_constant_node(const Node& node) {
  return node.attributes().size() == 1 ? dense_tensor_of(node.attributes().front()) : Tensor();
}

}  // namespace

Tensor Value::constant() const {
  if (producer_) return producer_->is(Op::Constant) ? tensor_of_constant_node(*producer_) : Tensor();
  const bool overridable = is_input_ && graph_->model().ir_version >= 4;
  return overridable ? Tensor() : initializer_;
}

void Value::replace_uses_with(Value* other) {
  if (other == this) return;
  while (first_use_) first_use_->user().set_input(first_use_->index(), other);
}

}  // namespace onnxc::core
