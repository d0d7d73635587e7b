// Binds onnxc/convert.h.
#include "onnxc/convert.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {

void bind_convert(nb::module_& module) {
  nb::class_<InlineOptions>(module, "InlineOptions")
      .def(nb::init<>())
      .def_rw("only", &InlineOptions::only, nb::arg("value").none())
      .def_rw("excluded", &InlineOptions::except)
      .def_rw("ignore_unknown_names", &InlineOptions::ignore_unknown_names)
      .def_rw("convert_opsets", &InlineOptions::convert_opsets)
      .def_rw("standard_functions", &InlineOptions::standard_functions)
      .def_rw("check", &InlineOptions::check);
  nb::enum_<Precision>(module, "Precision")
      .value("unchanged", Precision::unchanged)
      .value("float16", Precision::float16)
      .value("bfloat16", Precision::bfloat16);
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def(nb::init<>())
      .def_rw("check", &ConvertOptions::check)
      .def_rw("opset", &ConvertOptions::opset, nb::arg("value").none())
      .def_rw("expand", &ConvertOptions::expand)
      .def_rw("assume_nonempty", &ConvertOptions::assume_nonempty)
      .def_rw("precision", &ConvertOptions::precision)
      .def_rw("convert_io", &ConvertOptions::convert_io)
      .def_rw("keep_float", &ConvertOptions::keep_float)
      .def_rw("simulate_precision", &ConvertOptions::simulate_precision)
      .def_rw("target", &ConvertOptions::target);
  module.def("inline_functions", &inline_functions, ReleaseGil());
  module.def("convert", &convert, ReleaseGil());
  module.def("expandable_operators", &expandable_operators);
}

}  // namespace onnxc::bindings
