// The constants and types of scripts, as they cross to Python and back.
#pragma once

#include "author/operand.h"
#include "bindings/bindings.h"

namespace onnxc::bindings {

struct ScriptTensor {
  core::Tensor tensor;
};
struct ScriptType {
  core::Type type;
};
struct ScriptAttribute {
  core::Attribute attribute;
};

// From None, a number, a string, a flat list of those, or one of the above.
core::Operand script_operand(nb::handle constant);
// Of a literal or a tensor.
nb::object script_constant(const core::Operand& operand);

void bind_script_values(nb::module_& module);
void bind_script_eager(nb::module_& module);

}  // namespace onnxc::bindings
