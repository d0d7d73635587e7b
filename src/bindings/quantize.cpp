// Binds onnxc/quantize.h.
#include "onnxc/quantize.h"

#include <nanobind/ndarray.h>

#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

void observe_array(Quantizer& quantizer, const std::string& value,
                   const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& array) {
  quantizer.observe(value, {array.shape_ptr(), array.shape_ptr() + array.ndim()}, {array.data(), array.size()});
}

}  // namespace

void bind_quantize(nb::module_& module) {
  nb::class_<QuantizerOptions>(module, "QuantizerOptions")
      .def(nb::init<std::string, bool, bool>(), nb::arg("target"), nb::arg("integer_arithmetic"), nb::arg("int4"));
  nb::class_<QuantizeChoices>(module, "QuantizeChoices")
      .def(nb::init<std::map<std::string, std::string>, std::string, bool>(), nb::arg("schemes"), nb::arg("ranges"),
           nb::arg("integers_between"));
  nb::class_<QuantizableLayer>(module, "QuantizableLayer")
      .def_ro("name", &QuantizableLayer::name)
      .def_ro("op_type", &QuantizableLayer::op_type)
      .def_ro("weight_shape", &QuantizableLayer::weight_shape)
      .def_ro("region", &QuantizableLayer::region)
      .def_ro("work", &QuantizableLayer::work)
      .def_ro("is_depthwise", &QuantizableLayer::is_depthwise)
      .def_ro("decides_size", &QuantizableLayer::decides_size)
      .def_ro("bytes", &QuantizableLayer::bytes)
      .def_ro("obstacles", &QuantizableLayer::obstacles);
  nb::class_<Quantizer>(module, "Quantizer")
      .def(nb::init<Model, const QuantizerOptions&>(), ReleaseGil())
      .def("prepared", &Quantizer::prepared)
      .def("runtime", &Quantizer::runtime)
      .def("linear_outputs", &Quantizer::linear_outputs)
      .def("observed_values", &Quantizer::observed_values)
      .def("observing", &Quantizer::observing)
      .def("observe", observe_array)
      .def("layers", &Quantizer::layers, ReleaseGil())
      .def("choose_rewrites", &Quantizer::choose_rewrites, ReleaseGil())
      .def("apply", &Quantizer::apply, ReleaseGil())
      .def("apply_around", &Quantizer::apply_around, ReleaseGil())
      .def("save_plan", &Quantizer::save_plan, ReleaseGil());
  module.def("apply_quantization_plan", &apply_quantization_plan, ReleaseGil());
}

}  // namespace onnxc::bindings
