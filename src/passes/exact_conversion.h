// An operator such as Gelu or Attention gives other last bits once it is written out, by us or by the runtime. So a
// conversion to another opset that needs that cannot keep the promise of `--exact`.
#pragma once

#include <map>

#include "ir/model.h"
#include "onnxc/error.h"
#include "target/target.h"

namespace onnxc::core {

class ApproximatedOperators {
 public:
  // Before the conversion. Both arguments must outlive the object.
  ApproximatedOperators(Model& model, const Target& target);
  // After it. Throws Error, naming a node, if one of them is no longer run by a kernel of its own.
  void require_same_kernels() const;

 private:
  struct Uses {
    int64_t count = 0;
    Diagnostic first;
  };
  struct Census {
    std::map<Op, Uses> by_operator;
    Uses in_half;  // Where a runtime rounds between these depends on the opset.
  };
  Census take_census() const;

  Model& model_;
  const Target& target_;
  int first_opset_;
  Census before_;
};

}  // namespace onnxc::core
