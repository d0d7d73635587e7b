// Validity of a model, as diagnostics. The work is linear in the graph, and weights are measured, not read.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"

namespace onnxc::core {

class Facts;
struct Loaded;

// Throws Error with every fault that would stop a runtime. Returns warnings for those that runtimes tolerate.
std::vector<Diagnostic> require_runnable(const Model& model);

// Whether the node must fail because its operands break a condition that inference does not need, such as one scale for
// each channel.
bool has_misfit_operands(const Node& node, const Facts& facts);

// Every departure from the standard as an error, and what is legal but suspect as a warning.
std::vector<Diagnostic> check_strictly(const Model& model);
// The same, with the faults that were found while reading under OnFault::report.
std::vector<Diagnostic> check_strictly(const Loaded& loaded);
// Only what can be judged without inferring types and shapes.
std::vector<Diagnostic> check_structure(const Loaded& loaded);

}  // namespace onnxc::core
