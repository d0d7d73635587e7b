#include "quantize/integer_ops.h"

#include <algorithm>
#include <cmath>

#include "ops/attributes.h"
#include "ops/views.h"

namespace onnxc::core::quantize {

Value* after_clamp(Value* value) {
  const Node* reader = value->only_user();
  if (!reader || &reader->graph() != &value->graph() || reader->input(0) != value) return value;
  const auto bounds = reader->is(Op::Clip) ? op::Clip(*reader).bounds() : std::nullopt;
  return reader->is(Op::Relu) || (bounds && bounds->low == 0 && bounds->high > 0) ? reader->output() : value;
}

bool keeps_scale(const Node& node) {
  if (node.is(Op::MaxPool)) return !node.output(1);
  return node.is(Op::Resize) && op::Resize(node).mode() == "nearest" &&
         op::Resize(node).coordinate_mode() != "tf_crop_and_resize";
}

Values integer_operands(const Node& node) {
  if (keeps_scale(node)) return {node.input(0)};
  switch (node.op()) {
    case Op::Add:
    case Op::Mul:
    case Op::Concat:
    case Op::LeakyRelu:
    case Op::Sigmoid:
    case Op::GlobalAveragePool:
      return std::ranges::any_of(node.inputs(), &Value::is_constant) ? Values() : node.inputs();
    default:
      return {};
  }
}

Range useful_range(const Value* value) {
  const Node* reader = value->only_user();
  // The smooth functions are within 0.0002 of their limits there.
  switch (reader ? reader->op() : Op::Other) {
    case Op::Gelu:
      return {-4, INFINITY};
    case Op::HardSwish:
      return {-3, INFINITY};
    case Op::Sigmoid:
      return {-9, 9};
    case Op::Tanh:
      return {-5, 5};
    default:
      return {-INFINITY, INFINITY};
  }
}

}  // namespace onnxc::core::quantize
