// The flags of `onnxc edit` that add ready-made steps before and after a model.
#pragma once

#include "cli/command.h"
#include "onnxc/edit.h"

namespace onnxc::cli {

std::vector<Flag> processing_flags();
std::optional<ImageInput> image_input_of(const Arguments& arguments);
std::optional<Postprocessing> postprocessing_of(const Arguments& arguments);

}  // namespace onnxc::cli
