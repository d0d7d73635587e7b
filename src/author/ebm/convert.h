// Converting an Explainable Boosting Machine to a model.
#pragma once

#include <memory>

#include "author/ebm/ebm.h"
#include "ir/model.h"
#include "onnxc/ebm.h"

namespace onnxc::core::ebm {

std::shared_ptr<Model> convert(Machine machine, const EbmOptions& options);

}  // namespace onnxc::core::ebm
