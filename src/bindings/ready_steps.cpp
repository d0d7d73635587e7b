// Binds onnxc/builder/ready_steps.h. The arguments are documented in python/onnxc/steps.
#include "onnxc/builder/ready_steps.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {

void bind_ready_steps(nb::module_& module) {
  namespace step = builder::step;
  using builder::Rounding;
  nb::module_ inner = module.def_submodule("ready_steps");
  nb::class_<builder::Step>(inner, "Step").def("apply", &builder::Step::operator()).def("opset", &builder::Step::opset);
  nb::enum_<Rounding>(inner, "Rounding")
      .value("nearest", Rounding::nearest)
      .value("down", Rounding::down)
      .value("up", Rounding::up);
  nb::class_<builder::Resampling>(inner, "Resampling").def(nb::init<std::string, bool>());
  nb::class_<builder::ImageSize>(inner, "ImageSize")
      .def(nb::init<int64_t, int64_t, int64_t, int64_t, bool, int64_t, Rounding>());
  nb::class_<builder::Letterbox>(inner, "Letterbox").def(nb::init<int64_t, int64_t, bool>());
  nb::class_<builder::Suppression>(inner, "Suppression").def(nb::init<double, double, int64_t>());
  inner.def("model", &step::model);
  inner.def("image_input", &step::image_input);
  inner.def("resize_image", &step::resize_image);
  inner.def("letterbox", &step::letterbox);
  inner.def("center_crop", &step::center_crop);
  inner.def("pad_to_multiple", &step::pad_to_multiple);
  inner.def("swap_channels", &step::swap_channels);
  inner.def("normalize", &step::normalize);
  inner.def("channels_last", &step::channels_last);
  inner.def("mean_pool", &step::mean_pool);
  inner.def("l2_normalize", &step::l2_normalize);
  inner.def("probabilities", &step::probabilities);
  inner.def("top_classes", &step::top_classes);
  inner.def("threshold", &step::threshold);
  inner.def("split_predictions", &step::split_predictions);
  inner.def("decode_boxes", &step::decode_boxes);
  inner.def("suppress_boxes", &step::suppress_boxes);
  inner.def("restore_boxes", &step::restore_boxes);
  inner.def("ctc_decode", &step::ctc_decode);
  inner.def("join_text", &step::join_text);
}

}  // namespace onnxc::bindings
