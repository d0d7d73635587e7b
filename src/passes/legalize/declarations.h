// Faults in what a runtime makes of a model's declared shapes.
#pragma once

#include <vector>

#include "ir/model.h"
#include "onnxc/error.h"
#include "shape/facts.h"
#include "target/target.h"

namespace onnxc::core {

// The runtime cannot work out the -1 of a Reshape whose first size is the batch of another input than its data's.
constexpr std::string_view kBatchUnderTwoNames = "batch-under-two-names";
// The runtime refuses a declared size that it cannot prove equal to its own formula for it.
constexpr std::string_view kDeclaredSymbolicSizes = "declared-symbolic-sizes";

// The runtime refuses an input with a size that has neither a number nor a name.
constexpr std::string_view kUnnamedInputSize = "unnamed-input-size";

// The first input that has such a size; null if there is none.
const Value* input_with_unnamed_size(const Model& model);

// For a Reshape with that fault, the name of its data's batch and the one that its new shape has instead.
std::optional<std::pair<std::string, std::string>> two_batch_names(const Node& node, const Facts& facts);

// Gives the inputs one name for the two, which narrows what they accept. Returns a warning for each renaming.
std::vector<Diagnostic> unify_batch_names(Model& model, const Facts& facts, const Target& target);

// Removes value_info with dynamic sizes from the results of standard operators, for which a runtime can infer it.
void drop_dynamic_declarations(Model& model);

}  // namespace onnxc::core
