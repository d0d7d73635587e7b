// Shape rules for the operators of ai.onnx.preview and ai.onnx.preview.training.
#include "shape/rules.h"

namespace onnxc::core {
namespace {

void flex_attention(ShapeContext& cx) {
  const Shape query = cx.shape_of_rank(0, 4);
  cx.set_shape({query[0], query[1], query[2], cx.shape_of_rank(2, 4)[3]});
}

// After the rate and the step come the tensors, their gradients, then their states. The results omit the gradients.
void optimizer_step(ShapeContext& cx) {
  const int outputs = cx.node().output_count(), tensors = cx.input_count() - 2 - outputs;
  for (int i = 0; i < outputs; ++i) {
    const Fact& updated = cx.in(i < tensors ? i + 2 : i + 2 + std::max(tensors, 0));
    cx.out(i) = Fact::tensor(updated.elem, updated.shape);
  }
}

}  // namespace

void add_preview_shapes(ShapeRules& rules) {
  rules.add_foreign("ai.onnx.preview", {"FlexAttention"}, flex_attention);
  rules.add_foreign("ai.onnx.preview.training", {"Adagrad", "Adam", "Momentum"}, optimizer_step);
}

}  // namespace onnxc::core
