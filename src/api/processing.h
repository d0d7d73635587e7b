// The ready-made steps that edit() offers as options.
#pragma once

#include "onnxc/edit.h"

namespace onnxc {

Model with_image_input(const Model& model, const ImageInput& options);
Model with_postprocessing(const Model& model, const Postprocessing& options);

}  // namespace onnxc
