// Writes inferred types and shapes into a model's declarations.
#pragma once

#include "ir/model.h"
#include "shape/fact_cache.h"

namespace onnxc::core {

// Names each unnamed dimension of an input, as "image_dim2", so that formulas can refer to it.
void name_input_dims(Model& model);

// Replaces the value_info of the main graph and its subgraphs, and completes their outputs and the subgraphs' inputs.
// `facts` has inferred the model. Functions are left alone: their shapes depend on the call.
void annotate_shapes(Model& model, const Facts& facts);

// The same for the outputs of the main graph alone.
void annotate_outputs(Model& model, const Facts& facts);

// After edits: brings the declarations that exist up to date, and adds none but for inputs and outputs that lack one.
// What cannot be derived, such as the result of an unknown operator, stays as declared. So do the model's outputs,
// if they can be right, and value_info without a shape, unless `sizes_were_bound`.
// Returns whether a row that a Loop stacks is now declared otherwise.
bool refresh_declarations(FactCache& cache, bool sizes_were_bound);

}  // namespace onnxc::core
