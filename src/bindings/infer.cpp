// Binds onnxc/infer.h.
#include "onnxc/infer.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {

void bind_infer(nb::module_& module) {
  module.def(
      "infer",
      [](const Model& model, const InputSizes& sizes, bool assume_nonempty, bool assume_names, bool check) {
        return infer(
            model, {.sizes = sizes, .assume_nonempty = assume_nonempty, .check = check, .assume_names = assume_names});
      },
      ReleaseGil());
}

}  // namespace onnxc::bindings
