// Writes a model in code. Each call checks and infers its node at once, and throws Error if it is wrong.
//
//   using namespace onnxc::builder;
//   Builder model(18);
//   const Value x = model.input("x", "float[N,3]");
//   model.output("y", op::Softmax(x * 2, "axis"_a = 1));
//   model.build().save("model.onnx");
#pragma once

#include "onnxc/builder/operators.h"
#include "onnxc/model.h"

namespace onnxc::builder {

constexpr int kDefaultOpset = 18;

// A handle: copies write to the same model. One thread at a time may use a builder and its Values.
class Builder {
 public:
  explicit Builder(int opset = kDefaultOpset, const std::string& name = "main");
  explicit Builder(const Model& model);  // To extend or edit a copy of `model`.

  int opset(std::string_view domain = "") const;  // 0 if `domain` is not used yet.
  Values inputs() const;
  std::vector<std::pair<std::string, Value>> outputs() const;
  Values results() const;  // Of every node in the main graph, in order.
  Value operator[](const std::string& name) const;

  Value input(const std::string& name, const Type& type) const;
  // From a Tensor, or from a literal, whose element type may be given.
  Value constant(const Arg& value, DType dtype = DType::undefined) const;
  // `outputs` asks for that many results; 0 for those that the operator requires or its arguments imply.
  Values call(const OperatorName& op, const Args& arguments, int outputs = 0) const;
  // The type is needed only where inference finds no element type or rank.
  void output(const std::string& name, const Arg& value, const std::optional<Type>& type = std::nullopt) const;

  void remove_output(const std::string& name) const;
  // Whatever read `old` reads `replacement`, except the nodes that compute it. An input left unread is removed.
  void replace(const Value& old, const Arg& replacement) const;

  // The model so far, without what its outputs do not need. Building may go on afterwards.
  Model build() const;

 private:
  friend struct Access;
  explicit Builder(std::shared_ptr<core::Workspace> workspace) : workspace_(std::move(workspace)) {}
  std::shared_ptr<core::Workspace> workspace_;
};

}  // namespace onnxc::builder
