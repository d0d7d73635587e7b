// Emitter: writes new nodes before a position, each in the form that the opset there wants.
//
// It does not check that the operator exists in that opset: ask has() first.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ops/views.h"

namespace onnxc::core {

class Emitter {
 public:
  explicit Emitter(Node& position) : position_(&position) {}
  virtual ~Emitter() = default;

  Node& position() const { return *position_; }
  void set_position(Node& position) { position_ = &position; }
  int opset() const { return position_->graph().opset(); }
  // Whether the opset has `op` and, given a type, whether its first input may have it.
  bool has(Op op, ElemType type = ElemType::undefined) const;

  // Every node is made here. Trailing omitted inputs are dropped.
  virtual Node& node(Op op, Values inputs, int outputs, Attributes attributes);
  // Every constant is made here, as an initializer of the outermost graph.
  virtual Value* constant(Tensor tensor);

  Value* emit(Op op, Values inputs, Attributes attributes = {});
  Value* ints(const Ints& values) { return constant(Tensor::int64_list(values)); }
  Value* int64(int64_t value) { return constant(Tensor::int64_scalar(value)); }
  Value* scalar(ElemType type, double value) { return constant(Tensor::scalar(type, value)); }

  Value* cast(Value* data, ElemType to);
  Value* transpose(Value* data, Ints permutation);
  Value* reshape(Value* data, const Ints& target);  // 0 and -1 have their special meaning.
  Value* squeeze(Value* data, Ints axes);
  Value* unsqueeze(Value* data, Ints axes);
  Value* reduce(Op op, Value* data, Ints axes, bool keep_dims);
  Value* concat(Values parts, int64_t axis);
  Value* gather(Value* data, Value* indices, int64_t axis);
  Value* slice(Value* data, const SliceParameters& slice);  // Before opset 10 all steps must be 1.
  Values split(Value* data, int64_t axis, Ints sizes);
  // A null `fill` is zero. Before opset 11 it must be a constant.
  Value* pad(Value* data, Ints pads, std::string mode, Value* fill);
  Value* clip(Value* data, ElemType type, ClipBounds bounds);

 private:
  Node& with_list(Op op, Value* data, std::string name, Ints list, int outputs, Attributes attributes);
  Node* position_;
};

}  // namespace onnxc::core
