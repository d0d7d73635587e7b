// Value: constants and rewiring.
#include "ir/graph.h"
#include "ir/model.h"

namespace onnxc::core {
namespace {

Tensor float_tensor(Ints dims, std::span<const float> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return Tensor::from_bytes(ElemType::float32, std::move(dims), std::vector<std::byte>(bytes.begin(), bytes.end()));
}

Tensor tensor_of_constant_node(const Node& node) {
  if (node.attributes().size() != 1) return {};
  const Attribute& attribute = node.attributes().front();
  if (!attribute.reference.empty()) return {};
  const auto length = [](const auto& list) { return Ints{static_cast<int64_t>(list.size())}; };
  switch (attribute.kind) {
    case AttrKind::tensor:
      return attribute.tensor();
    case AttrKind::integer:
      return Tensor::int64_scalar(attribute.integer());
    case AttrKind::integers:
      return Tensor::int64_list(attribute.integers());
    case AttrKind::real: {
      const float value = attribute.real();
      return float_tensor({}, {&value, 1});
    }
    case AttrKind::reals:
      return float_tensor(length(attribute.reals()), attribute.reals());
    case AttrKind::string:
      return Tensor::from_strings({}, {attribute.string()});
    case AttrKind::strings:
      return Tensor::from_strings(length(attribute.strings()), attribute.strings());
    default:
      return {};
  }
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
