// Binds onnxc/check.h.
#include "onnxc/check.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

CheckReport check_python_bytes(const nb::bytes& bytes) {
  const std::string_view view(bytes.c_str(), bytes.size());
  Unlocked unlocked;
  return check_bytes(std::string(view));
}

}  // namespace

void bind_check(nb::module_& module) {
  nb::class_<CheckReport>(module, "CheckReport")
      .def_ro("is_unsure", &CheckReport::is_unsure)
      .def("errors", [](const CheckReport& report) { return to_python(report.errors); })
      .def("warnings", [](const CheckReport& report) { return to_python(report.warnings); });
  module.def("check", &check, ReleaseGil());
  module.def("check_target", &check_target, ReleaseGil());
  module.def("check_file", &check_file, ReleaseGil());
  module.def("check_bytes", check_python_bytes);
}

}  // namespace onnxc::bindings
