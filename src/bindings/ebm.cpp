// Binds onnxc/ebm.h.
#include "onnxc/ebm.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {

void bind_ebm(nb::module_& module) {
  nb::class_<EbmOptions>(module, "EbmOptions")
      .def(nb::init<>())
      .def_rw("dtypes", &EbmOptions::dtypes)
      .def_rw("matrix_name", &EbmOptions::matrix_name)
      .def_rw("matrix_dtype", &EbmOptions::matrix_dtype)
      .def_rw("missing_text", &EbmOptions::missing_text)
      .def_rw("predict_proba", &EbmOptions::predict_proba)
      .def_rw("explain", &EbmOptions::explain)
      .def_rw("float64", &EbmOptions::float64)
      .def_rw("tree_form", &EbmOptions::tree_form)
      .def_rw("opset", &EbmOptions::opset)
      .def_rw("name", &EbmOptions::name)
      .def_rw("prediction_name", &EbmOptions::prediction_name)
      .def_rw("probabilities_name", &EbmOptions::probabilities_name)
      .def_rw("explain_name", &EbmOptions::explain_name);
  module.def("convert_ebm", [](const nb::bytes& json, const EbmOptions& options, const std::string& source) {
    const std::string_view text(json.c_str(), json.size());
    Unlocked unlocked;
    return convert_ebm(text, options, source);
  });
}

}  // namespace onnxc::bindings
