// Writing the bodies of If, Loop, Scan and SequenceMap, and local functions, from callbacks that read outer values.
#pragma once

#include <string>
#include <vector>

#include "author/builder.h"

namespace onnxc::core {

// Adds each body to `attributes`, with inputs typed from the node's, and returns how many results the node has.
// A body is written again, knowing less, if a value that it carries changes shape.
int write_bodies(Builder& builder, Op op, const Values& inputs, const std::vector<NamedOperand>& bodies,
                 Attributes& attributes);

// Forgets what `next` does not confirm of `carried`, and says whether there was any such thing. `open` lists the sizes
// that have been given up already.
bool widen(Facts& facts, Fact& carried, const Fact& next, Shape& open);

// A declaration of `type`; none if it is not complete, as in an untyped function.
DeclarationPtr declare_if_known(Type type);

// Traces `body` on `arguments` into a local function and calls it. Outer values that it reads become further inputs.
// Traces that come out alike share one function; the others get numbered names.
Values call_traced(Builder& builder, const OpName& name, const Body& body, const Operands& arguments);

}  // namespace onnxc::core
