// What only the stand-ins for onnx's modules need.
#include "api/model_access.h"
#include "bindings/bindings.h"
#include "check/check.h"
#include "format/metadata.h"
#include "format/parse.h"
#include "format/read.h"
#include "support/platform.h"

namespace onnxc::bindings {
namespace {

nb::bytes parse_part(const std::string& text, core::TextPart part) {
  return make_bytes([&] { return core::text_part_to_wire(text, part); });
}

template <class Read>
nb::list structural_faults(const Read& read) {
  std::vector<Diagnostic> found;
  {
    Unlocked unlocked;
    found = core::check_structure(read());
  }
  return to_python(found);
}

Model with_producer(const Model& model, const std::string& name) {
  const std::shared_ptr<core::Model> copy = core::ModelAccess::take(model);
  core::set_model_field(*copy, core::ModelField::producer_name, name);
  core::set_model_field(*copy, core::ModelField::producer_version, "");
  return core::ModelAccess::wrap(copy, model.warnings());
}

}  // namespace

void bind_stand_ins(nb::module_& module) {
  nb::enum_<core::TextPart>(module, "TextPart")
      .value("model", core::TextPart::model)
      .value("graph", core::TextPart::graph)
      .value("function", core::TextPart::function)
      .value("node", core::TextPart::node);
  module.def("parse_part", parse_part);
  module.def("check_structure_of_bytes", [](const nb::bytes& bytes) {
    const std::string_view view(bytes.c_str(), bytes.size());
    return structural_faults([&] { return core::read_binary(std::string(view), {}, core::OnFault::report); });
  });
  module.def("check_structure_of_file", [](const std::filesystem::path& path) {
    return structural_faults([&] { return core::read_file(core::from_path(path), core::OnFault::report); });
  });
  module.def("with_producer", with_producer, ReleaseGil());
}

}  // namespace onnxc::bindings
