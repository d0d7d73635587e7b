// Says, without the runtime, whether a model will load and be right on a target.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "shape/facts.h"
#include "target/target.h"

namespace onnxc::core {

// An error for each node that the target refuses or miscomputes, and a warning wherever its file leaves that open.
// A group is judged member by member. `facts` has inferred the model, which must be valid.
std::vector<Diagnostic> target_findings(const Model& model, const Facts& facts, const Target& target);

}  // namespace onnxc::core
