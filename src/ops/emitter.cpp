// The forms that common operators take in each opset.
#include "ops/emitter.h"

#include <algorithm>
#include <cmath>

#include "ops/schema.h"

namespace onnxc::core {

bool Emitter::has(Op op, ElemType type) const {
  const Schema* schema = find_schema(op, position_->graph().opset(domain_of(op)));
  return schema && !schema->deprecated && (type == ElemType::undefined || schema->accepts_input(0, type));
}

Node& Emitter::node(Op op, Values inputs, int outputs, Attributes attributes) {
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  return position_->graph().insert_before(*position_, op, std::move(inputs), outputs, std::move(attributes));
}

Value* Emitter::constant(Tensor tensor) { return position_->graph().root().add_initializer({}, std::move(tensor)); }

Value* Emitter::emit(Op op, Values inputs, Attributes attributes) {
  return node(op, std::move(inputs), 1, std::move(attributes)).output();
}

// Many lists moved from an attribute to the second input at some opset; the schema says which form this one has.
Node& Emitter::with_list(Op op, Value* data, std::string name, Ints list, int outputs, Attributes attributes) {
  const Schema* schema = find_schema(op, opset());
  if (!schema || !schema->attribute(name)) return node(op, {data, ints(list)}, outputs, std::move(attributes));
  attributes.emplace_back(std::move(name), std::move(list));
  return node(op, {data}, outputs, std::move(attributes));
}

Value* Emitter::cast(Value* data, ElemType to) { return emit(Op::Cast, {data}, {{"to", static_cast<int>(to)}}); }

Value* Emitter::transpose(Value* data, Ints permutation) {
  return emit(Op::Transpose, {data}, {{"perm", std::move(permutation)}});
}

Value* Emitter::reshape(Value* data, const Ints& target) {
  return with_list(Op::Reshape, data, "shape", target, 1, {}).output();
}

Value* Emitter::squeeze(Value* data, Ints axes) {
  return with_list(Op::Squeeze, data, "axes", std::move(axes), 1, {}).output();
}

Value* Emitter::unsqueeze(Value* data, Ints axes) {
  return with_list(Op::Unsqueeze, data, "axes", std::move(axes), 1, {}).output();
}

Value* Emitter::reduce(Op op, Value* data, Ints axes, bool keep_dims) {
  return with_list(op, data, "axes", std::move(axes), 1, {{"keepdims", keep_dims ? 1 : 0}}).output();
}

Value* Emitter::concat(Values parts, int64_t axis) { return emit(Op::Concat, std::move(parts), {{"axis", axis}}); }

Value* Emitter::gather(Value* data, Value* indices, int64_t axis) {
  return emit(Op::Gather, {data, indices}, {{"axis", axis}});
}

Value* Emitter::slice(Value* data, const SliceParameters& slice) {
  if (opset() < 10)
    return emit(Op::Slice, {data}, {{"axes", slice.axes}, {"ends", slice.ends}, {"starts", slice.starts}});
  const bool strided = std::any_of(slice.steps.begin(), slice.steps.end(), [](int64_t step) { return step != 1; });
  return emit(Op::Slice,
              {data, ints(slice.starts), ints(slice.ends), ints(slice.axes), strided ? ints(slice.steps) : nullptr});
}

Values Emitter::split(Value* data, int64_t axis, Ints sizes) {
  const int count = static_cast<int>(sizes.size());
  return with_list(Op::Split, data, "split", std::move(sizes), count, {{"axis", axis}}).outputs();
}

Value* Emitter::pad(Value* data, Ints pads, std::string mode, Value* fill) {
  Attributes attributes;
  if (mode != "constant") attributes.emplace_back("mode", std::move(mode));
  if (opset() >= 11) return emit(Op::Pad, {data, ints(pads), fill}, std::move(attributes));
  attributes.emplace_back("pads", std::move(pads));
  if (const std::optional<double> value = constant_scalar(fill))
    attributes.emplace_back("value", static_cast<float>(*value));
  return emit(Op::Pad, {data}, std::move(attributes));
}

Value* Emitter::clip(Value* data, ElemType type, ClipBounds bounds) {
  const bool has_low = !std::isinf(bounds.low) || bounds.low > 0;
  const bool has_high = !std::isinf(bounds.high) || bounds.high < 0;
  if (opset() >= 11) {
    return emit(Op::Clip,
                {data, has_low ? scalar(type, bounds.low) : nullptr, has_high ? scalar(type, bounds.high) : nullptr});
  }
  Attributes attributes;
  if (has_high) attributes.emplace_back("max", static_cast<float>(bounds.high));
  if (has_low) attributes.emplace_back("min", static_cast<float>(bounds.low));
  return emit(Op::Clip, {data}, std::move(attributes));
}

}  // namespace onnxc::core
