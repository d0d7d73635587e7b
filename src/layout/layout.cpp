#include "layout/layout.h"

#include "onnxc/error.h"

namespace onnxc::core {

bool choose_layouts(Model& /*model*/, FactOptions /*options*/, Journal& /*journal*/) { return false; }

void apply_border_layouts(Model& /*model*/, const std::map<std::string, std::string>& layouts) {
  if (!layouts.empty()) throw Error("layouts cannot be changed yet");
}

}  // namespace onnxc::core
