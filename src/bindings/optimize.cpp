// Binds onnxc/optimize.h.
#include "onnxc/optimize.h"

#include "bindings/bindings.h"

namespace onnxc::bindings {
namespace {

std::pair<Model, OptimizeReport> optimize_and_report(const Model& model, const OptimizeOptions& options) {
  OptimizeReport report;
  Model result = optimize(model, options, &report);
  return {std::move(result), std::move(report)};
}

}  // namespace

void bind_optimize(nb::module_& module) {
  nb::class_<OptimizeOptions>(module, "OptimizeOptions")
      .def(nb::init<>())
      .def_rw("sizes", &OptimizeOptions::sizes)
      .def_rw("target", &OptimizeOptions::target)
      .def_rw("opset", &OptimizeOptions::opset, nb::arg("value").none())
      .def_rw("exact", &OptimizeOptions::exact)
      .def_rw("assume_nonempty", &OptimizeOptions::assume_nonempty)
      .def_rw("keep_functions", &OptimizeOptions::keep_functions)
      .def_rw("check", &OptimizeOptions::check)
      .def_rw("explain", &OptimizeOptions::explain)
      .def_rw("skip", &OptimizeOptions::skip)
      .def_rw("only", &OptimizeOptions::only)
      .def_rw("prefer", &OptimizeOptions::prefer)
      .def_rw("choices", &OptimizeOptions::choices)
      .def_rw("passes", &OptimizeOptions::passes)
      .def_rw("print_after", &OptimizeOptions::print_after)
      .def_rw("verify_each", &OptimizeOptions::verify_each)
      .def_rw("keep", &OptimizeOptions::keep)
      .def_rw("rules", &OptimizeOptions::rules)
      .def_rw("layouts", &OptimizeOptions::layouts)
      .def_rw("max_rewrites", &OptimizeOptions::max_rewrites, nb::arg("value").none());
  nb::class_<ModelSize>(module, "ModelSize")
      .def_ro("nodes", &ModelSize::nodes)
      .def_ro("weight_bytes", &ModelSize::weight_bytes)
      .def_ro("operators", &ModelSize::operators);
  nb::class_<DeclinedRewrite>(module, "DeclinedRewrite")
      .def_ro("rule", &DeclinedRewrite::rule)
      .def_ro("node", &DeclinedRewrite::node)
      .def_ro("reason", &DeclinedRewrite::reason);
  nb::class_<Choice>(module, "Choice")
      .def_ro("rule", &Choice::rule)
      .def_ro("site", &Choice::site)
      .def_ro("apply", &Choice::apply);
  nb::class_<OptimizeReport>(module, "OptimizeReport")
      .def_ro("before", &OptimizeReport::before)
      .def_ro("after", &OptimizeReport::after)
      .def_ro("fired", &OptimizeReport::fired)
      .def_ro("declined", &OptimizeReport::declined)
      .def_ro("choices", &OptimizeReport::choices)
      .def_ro("rewrites", &OptimizeReport::rewrites)
      .def_ro("last_rule", &OptimizeReport::last_rule)
      .def_ro("last_node", &OptimizeReport::last_node)
      .def_ro("seconds", &OptimizeReport::seconds);
  nb::class_<RuleInfo>(module, "RuleInfo")
      .def_ro("name", &RuleInfo::name)
      .def_ro("summary", &RuleInfo::summary)
      .def_ro("exact", &RuleInfo::exact);
  module.def("optimize", optimize_and_report, ReleaseGil());
  module.def("rules", [] { return rules(); });
}

}  // namespace onnxc::bindings
