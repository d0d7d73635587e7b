// The library's own way in and out of the public Model.
#pragma once

#include <memory>

#include "ir/model.h"
#include "onnxc/model.h"

namespace onnxc::core {

struct ModelAccess {
  static const Model& read(const onnxc::Model& model);
  // A model to edit: the same one if nothing else holds it, else a clone.
  static std::shared_ptr<Model> take(onnxc::Model model);
  // `model` must be as it was read, or legalized.
  static onnxc::Model wrap(std::shared_ptr<Model> model, std::vector<Diagnostic> warnings = {});
};

}  // namespace onnxc::core
