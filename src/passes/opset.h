// Moves a model to another version of the standard opset, and replaces operators by their definitions.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "shape/facts.h"
#include "target/target.h"

namespace onnxc::core {

// Converts the graph, its subgraphs and the functions, and sets the lowest IR version that fits. Throws Error listing
// every node that has no faithful form; the model is then unusable, so convert a clone if it must survive. A function
// that can only be converted call by call is inlined, with a warning. `expand` is as below. The caller legalizes.
//
// A node that `target` ran still runs there afterwards: it is written out in other operators if need be, or refused.
std::vector<Diagnostic> convert_opset(Model& model, int opset, FactOptions options = {},
                                      const std::vector<Op>& expand = {}, const Target& target = Target::portable());

// Replaces each of `ops` by the simpler operators that define it, keeping the opset. Otherwise as convert_opset().
std::vector<Diagnostic> expand_operators(Model& model, const std::vector<Op>& ops, FactOptions options = {},
                                         const Target& target = Target::portable());

}  // namespace onnxc::core
