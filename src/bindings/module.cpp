// The module onnxc._native, and the translation of the library's errors.
#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

void raise_in_python(const char* type_name, const Error& error) {
  const nb::object type = nb::module_::import_("onnxc._errors").attr(type_name);
  PyErr_SetObject(type.ptr(), type(std::string(error.what()), to_python(error.diagnostics())).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    raise_in_python("UsageError", error);
  } catch (const Error& error) {
    raise_in_python("Error", error);
  }
}

}  // namespace

nb::list to_python(const std::vector<Diagnostic>& diagnostics) {
  const nb::object type = nb::module_::import_("onnxc._errors").attr("Diagnostic");
  nb::list list;
  for (const Diagnostic& d : diagnostics) {
    list.append(type(d.severity == Severity::error ? "error" : "warning", d.message, d.file, d.line, d.column, d.path,
                     d.excerpt, nb::tuple(nb::cast(d.notes)), d.to_string()));
  }
  return list;
}

}  // namespace onnxc::bindings

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  nanobind::register_exception_translator(onnxc::bindings::translate_error);
  module.attr("version") = ONNXC_VERSION;
#define ONNXC_SUBJECT(name) onnxc::bindings::bind_##name(module);
#include "bindings/subjects.inc"
#undef ONNXC_SUBJECT
}
