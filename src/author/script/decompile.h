// The way back: a model as the source of a script that compiles to an equivalent one.
#pragma once

#include <memory>
#include <string>

#include "ir/model.h"

namespace onnxc::core::script {

struct Decompiled {
  std::string source;
  std::shared_ptr<Model> weights;  // A model that has only initializers; null if the source needs none.
};

// The function that stands for the graph is called `main`. It reads its weights from `weights_path`.
Decompiled decompile(const Model& model, const std::string& weights_path);

}  // namespace onnxc::core::script
