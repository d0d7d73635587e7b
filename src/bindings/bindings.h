// What the files of the native module share. It is private: python/onnxc wraps it in the public API.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "onnxc/model.h"
#include "support/progress.h"

namespace nanobind::detail {

// Stands in for <nanobind/stl/string.h>, which rejects the names in a model that are not UTF-8. Such bytes cross as
// lone surrogates, as they do in file names.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  }
};

}  // namespace nanobind::detail

namespace onnxc::bindings {

namespace nb = nanobind;

// While it lives, other Python threads run, and Ctrl-C raises KeyboardInterrupt from the library's next checkpoint.
class Unlocked final : public core::Watcher {
 public:
  void poll(const core::Progress& /*progress*/) override {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }

 private:
  nb::gil_scoped_release released_;
};

// Give this to def() for every function that may take long and touches no Python object.
using ReleaseGil = nb::call_guard<Unlocked>;

// Runs `make`, which returns a std::string, without the GIL.
template <class Make>
nb::bytes make_bytes(const Make& make) {
  std::string bytes;
  {
    Unlocked unlocked;
    bytes = make();
  }
  return nb::bytes(bytes.data(), bytes.size());
}

// From the `external_data` of a call that saves.
SaveOptions save_options(std::optional<bool> external_data);

// A list of onnxc.Diagnostic.
nb::list to_python(const std::vector<Diagnostic>& diagnostics);

#define ONNXC_SUBJECT(name) void bind_##name(nb::module_& module);
#include "bindings/subjects.inc"
#undef ONNXC_SUBJECT

}  // namespace onnxc::bindings
