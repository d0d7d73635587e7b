// Binds onnxc/model.h and onnxc/inputs.h.
#include "bindings/bindings.h"
#include "onnxc/inputs.h"

namespace onnxc::bindings {
namespace {

nb::list save_model(const Model& model, const std::filesystem::path& path, std::optional<bool> external_data) {
  std::vector<Diagnostic> warnings;
  {
    Unlocked unlocked;
    warnings = model.save(path, save_options(external_data));
  }
  return to_python(warnings);
}

Model model_from_bytes(const nb::bytes& bytes) {
  const std::string_view view(bytes.c_str(), bytes.size());
  Unlocked unlocked;
  return from_bytes(std::string(view));
}

std::string model_to_text(const Model& model, bool elide) { return model.to_text({.elide_large_tensors = elide}); }

}  // namespace

SaveOptions save_options(std::optional<bool> external_data) {
  if (!external_data) return {};
  return {*external_data ? DataPlacement::external : DataPlacement::embedded};
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("save", save_model, nb::arg("path"), nb::arg("external_data").none())
      .def("to_bytes", [](const Model& model) { return make_bytes([&] { return model.to_bytes(); }); })
      .def("to_text", model_to_text, ReleaseGil())
      .def("ir_version", &Model::ir_version)
      .def("opset", [](const Model& model, const std::string& domain) { return model.opset(domain); })
      .def("metadata", &Model::metadata)
      .def("data_files", &Model::data_files)
      .def("warnings", [](const Model& model) { return to_python(model.warnings()); });
  nb::class_<InputSizes>(module, "InputSizes")
      .def(nb::init<>())
      .def_rw("shapes", &InputSizes::shapes)
      .def_rw("dims", &InputSizes::dims);
  module.def("load", &load, ReleaseGil());
  module.def("from_bytes", model_from_bytes);
  module.def("parse", &parse, ReleaseGil());
}

}  // namespace onnxc::bindings
