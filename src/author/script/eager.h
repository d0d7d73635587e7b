// Eager mode: one operation at a time, written by the builder that compiles scripts, so that the two cannot disagree.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "author/builder.h"

namespace onnxc::core::script {

class EagerStep {
 public:
  explicit EagerStep(int opset) : builder_(opset) {}
  Builder& builder() { return builder_; }

  // An operand that stands for `tensor`, or for a sequence that only a runtime will see.
  Operand input(Tensor tensor);
  Operand input(const Type& type);

  // Literals and tensors. Nothing if a runtime is needed, as there is no kernel here or the operation fails.
  std::optional<Operands> run(const Operands& results);
  // For that runtime. Its inputs, in order, are those above.
  std::shared_ptr<Model> model(const Operands& results);

 private:
  Builder builder_;
  std::unordered_map<const Value*, Tensor> tensors_;
};

}  // namespace onnxc::core::script
