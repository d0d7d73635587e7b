// Writes a whole model into a sketch, as the step `model` does.
#pragma once

#include "author/sketch.h"

namespace onnxc::builder {

// Makes `model` fit a sketch of that opset: converts it, inlines its functions, and makes its defaults constant.
void prepare_for_splicing(core::Model& model, int opset);
// Copies the nodes and weights of a prepared model, with `inputs` for its own, and gives its outputs.
core::Values splice_model(core::Sketch& sketch, const core::Model& model, const core::Values& inputs);

}  // namespace onnxc::builder
